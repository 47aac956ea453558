"""As much of ClawHub's API as `clawhub skill publish` uses, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "dummy-token"


class FakeClawHub(ThreadingHTTPServer):
    """Gives `answer`, a status and a body, to the request that publishes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = None
        self.submissions = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/api/v1/resolve"):
            self.send(404, "Skill not found")
        elif self.headers["Authorization"] == f"Bearer {TOKEN}":
            self.send(200, {"user": {"handle": "maintainer"}})
        else:
            self.send(401, "Unauthorized")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/upload-url"):
            self.send(200, {"uploadUrl": f"{self.server.url}/upload", "uploadTicket": "ticket"})
        elif self.path == "/upload":
            self.send(200, {"storageId": "stored"})
        else:
            self.server.submissions.append(json.loads(body))
            self.send(*self.server.answer)

    def send(self, status, body):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        # Every answer says how the limit on requests stands, whatever it is about.
        self.send_header("RateLimit-Limit", "3000")
        self.send_header("RateLimit-Reset", "40")
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass

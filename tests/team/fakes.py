"""A server on loopback, and Slack on it with the limits and errors that its docs describe."""

import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# Neither has the shape of a real token, so only its exact value can give it away.
SLACK_TOKEN, GITHUB_TOKEN = "slack-4242-sesame", "hub-4242-sesame"


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        values = dict(parse_qsl(url.query))
        kind = self.headers.get("Content-Type", "")
        if url.path.startswith("/upload/"):
            values["data"] = raw
        elif raw:
            values |= json.loads(raw) if "json" in kind else dict(parse_qsl(raw.decode()))
        self.server.answering.wait()
        with self.server.lock:
            code, body, *headers = self.server.answer(self.command, url.path, values, self.headers)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(code)
        for name, value in (*headers, ("Content-Length", len(content))):
            self.send_header(name, str(value))
        self.send_header(
            "Content-Type", "text/plain" if isinstance(body, str) else "application/json"
        )
        self.end_headers()
        with suppress(ConnectionError):  # The client may have been killed.
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Clear `answering` to make it hang."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock, self.answering = threading.RLock(), threading.Event()
        self.answering.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class FakeSlack(Server):
    """`violations` has each call that broke a limit. `faults` has answers to give first."""

    def __init__(self):
        super().__init__()
        self.messages, self.sirens, self.uploads, self.violations = [], [], {}, []
        self.calls, self.faults, self.down = defaultdict(list), defaultdict(list), False
        self.held, self.page = {}, 1000

    def texts(self, containing=""):
        return [each["text"] for each in list(self.messages) if containing in each["text"]]

    def say(self, user, text, **fields):
        with self.lock:
            ts = f"1800000000.{len(self.messages) + 1:06}"
            self.messages.append({"ts": ts, "user": user, "text": text, **fields})
        return ts

    def answer(self, _, path, values, headers):
        if path.startswith("/upload/"):
            self.uploads[path.rpartition("/")[2]] = values["data"]
            return 200, "OK"
        method, now = path.removeprefix("/api/"), time.time()
        earlier = list(self.calls[method])
        self.calls[method].append(now)
        if self.down:
            return 503, "Service unavailable"
        if headers["Authorization"] != f"Bearer {SLACK_TOKEN}":
            return 200, {"ok": False, "error": "invalid_auth"}
        allowed, window = (1, 1) if method == "chat.postMessage" else (50, 60)
        crowded = sum(now - at < window for at in earlier) >= allowed
        if crowded or now < self.held.get(method, 0):
            self.violations.append(f"{method} came too soon")
        if self.faults[method]:
            self.held[method] = now + (wait := self.faults[method].pop(0))
            return 429, {"ok": False, "error": "ratelimited"}, ("Retry-After", wait)
        result = getattr(self, method.replace(".", "_"))(**values)
        return 200, {"ok": "error" not in result, **result}

    def users_lookupByEmail(self, email):
        if email != "test@example.com":
            return {"error": "users_not_found"}
        return {"user": {"id": "UDANA", "real_name": "Dana Scully", "profile": {}}}

    def chat_postMessage(self, channel, text, **fields):
        if channel != "C1":
            return {"error": "channel_not_found"}
        return {"channel": channel, "ts": self.say("UBOT", text, bot_id="B1", **fields)}

    def chat_update(self, channel, ts, text, **fields):
        if len(text) > 4000:
            self.violations.append("chat.update was too long")
            return {"error": "msg_too_long"}
        found = [each for each in self.messages if each["ts"] == ts]
        if not found:
            return {"error": "message_not_found"}
        found[0].update({"parse": "client"}, text=text, **fields)
        return {}

    def conversations_replies(self, channel, ts, oldest, limit, cursor="0"):
        newer = [each for each in self.messages[1:] if each["ts"] > oldest]
        start, end = int(cursor), int(cursor) + self.page
        more = {"next_cursor": str(end) if end < len(newer) else ""}
        return {"messages": self.messages[:1] + newer[start:end], "response_metadata": more}

    def reactions_get(self, **_):
        siren = [{"name": "rotating_light", "users": list(self.sirens)}]
        return {"message": {"reactions": siren} if self.sirens else {}}

    def reactions_add(self, **_):
        self.sirens.append("UBOT")
        return {}

    def reactions_remove(self, **_):
        self.sirens.remove("UBOT")
        return {}

    def files_getUploadURLExternal(self, filename, length):
        return {"file_id": "F1", "upload_url": f"{self.url}/upload/{filename}"}

    def files_completeUploadExternal(self, files, initial_comment, thread_ts, channel_id):
        self.say("UBOT", initial_comment, bot_id="B1", thread_ts=thread_ts)
        return {"files": json.loads(files)}

"""A model server on loopback that follows a script, in the wire format of whoever asks.

A script is a function from a `Conversation` to one step:

    def script(conversation):
        return Say("done") if conversation.results else Run("echo hello > hello.txt")

Every answer reports INPUT_TOKENS and OUTPUT_TOKENS.
"""

import json
import ssl
import subprocess
import threading
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.real import wires
from tests.real.steps import INPUT_TOKENS, OUTPUT_TOKENS, Call, Conversation, Fail, Hang, Run, Say

__all__ = [
    "INPUT_TOKENS",
    "OUTPUT_TOKENS",
    "Call",
    "Conversation",
    "Fail",
    "Hang",
    "Run",
    "Say",
    "ScriptedModel",
]

MODELS = ["scripted", "scripted-large"]

# Each agent's shell tool, and its arguments for a command.
SHELLS = {
    "Bash": lambda command: {"command": command},
    "bash": lambda command: {"command": command, "description": "scripted"},
    "exec_command": lambda command: {"cmd": command, "login": False, "yield_time_ms": 30000},
    "exec": lambda command: {"command": command, "yieldMs": 60000},
    "run_shell_command": lambda command: {"command": command},
    "shell": lambda command: {"command": command},
}


class ScriptedModel(ThreadingHTTPServer):
    """Use as a context manager. `seen` holds each conversation that the script was asked about."""

    def __init__(self, script=lambda conversation: Say("ok")):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = script
        self.seen = []
        self.errors = []
        self.overflowed = False
        self.closing = threading.Event()
        self.issued_token = {}
        self.tls = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert not self.errors, f"the script raised:\n{self.errors[0]}"

    def stand_in_for(self, host, folder):
        """Answer, as the agent's proxy, in this host's place. Returns the certificate to trust."""
        certificate, key = folder / "certificate.pem", folder / "key.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a"
        names = ["-addext", f"subjectAltName=DNS:{host}", "-keyout", key, "-out", certificate]
        subprocess.run([*request.split(), *names], check=True, capture_output=True)
        self.tls[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls[host].load_cert_chain(certificate, key)
        return certificate

    def step(self, conversation):
        shell = next((name for name in SHELLS if name in conversation.tools), None)
        if shell is None:
            # A side request, such as for a title. What overflowed is too long to summarise, too.
            return Fail("overflow") if self.overflowed else Say("Scripted.")
        self.seen.append(conversation)
        try:
            step = self.script(conversation)
        except Exception:
            self.errors.append(traceback.format_exc())
            return Fail(400, "the script raised")
        self.overflowed = isinstance(step, Fail) and step.error == "overflow"
        return Call(shell, SHELLS[shell](step.command)) if isinstance(step, Run) else step


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if not (tls := self.server.tls.get(self.path.partition(":")[0])):
            return self.send_error(501)
        self.send_response(200)
        self.end_headers()
        with tls.wrap_socket(self.connection, server_side=True) as tunnel:
            return Handler(tunnel, self.client_address, self.server)

    def do_GET(self):
        if self.path.partition("?")[0].endswith("/models"):
            models = [{"id": name, "object": "model", "type": "model"} for name in MODELS]
            self.answer(200, {"object": "list", "data": models, "has_more": False})
        else:
            self.answer(404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/oauth/token"):
            return self.answer(200, self.server.issued_token)
        wire = wires.for_path(self.path)
        if wire is None:
            return self.answer(404, {})
        request = json.loads(body)
        conversation = wire.read(self.path, request)
        step = self.server.step(conversation)
        if isinstance(step, Hang):
            return self.server.closing.wait()
        if isinstance(step, Fail):
            # Agents that retry on their own get through their retries at once.
            headers = (
                {"Retry-After": step.retry_after} if step.retry_after else {"Retry-After-Ms": 1}
            )
            return self.answer(*wire.fail(step, conversation.model), headers | step.headers)
        return self.answer(200, wire.reply(step, conversation.model, request))

    def answer(self, status, body, headers=None):
        """Send a dict as JSON, or a list as server-sent events."""
        kind = "text/event-stream" if isinstance(body, list) else "application/json"
        text = "".join(map(wires.event, body)) if isinstance(body, list) else json.dumps(body)
        headers = {"Content-Type": kind, "Content-Length": len(text), **(headers or {})}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass

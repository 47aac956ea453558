"""Version 1 of Cursor's Cloud Agents API on loopback. Its agents work in clones of a bare remote.

It keeps to what Cursor documents, so it ignores `Idempotency-Key`: a client that posts twice pays
twice. `work` is the agent: a function from a `Run` to its final message.
"""

import json
import re
import subprocess
import threading
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tests.real.scripted_model import INPUT_TOKENS, MODELS, OUTPUT_TOKENS

KEY = "key_0123456789abcdef"
ADDRESS = "https://forge.invalid/acme/shop"
TIMES = dict.fromkeys(["createdAt", "updatedAt"], "2027-01-01T00:00:00.000Z")
ROUTES = {
    "create_agent": "POST /v1/agents",
    "list_agents": "GET /v1/agents",
    "get_agent": "GET /v1/agents/([^/]+)",
    "create_run": "POST /v1/agents/([^/]+)/runs",
    "get_run": "GET /v1/agents/([^/]+)/runs/([^/]+)",
    "cancel": "POST /v1/agents/([^/]+)/runs/([^/]+)/cancel",
    "stream": "GET /v1/agents/([^/]+)/runs/([^/]+)/stream",
    "usage": "GET /v1/agents/([^/]+)/usage",
    "models": "GET /v1/models",
}


@dataclass
class Refusal(Exception):  # an API error, or with no status a dropped connection
    status: int = 0
    code: str = ""
    message: str = "Refused."
    headers: dict = field(default_factory=dict)
    # The request is carried out, and only its answer is lost.
    late: bool = False


class RunError(Exception):
    """Raised by `work` to end its run with ERROR."""


class Agent:
    def __init__(self, cloud, body):
        self.cloud, self.body, self.runs, self.pushed = cloud, body, [], {}
        self.id = body.get("agentId") or f"bc-{uuid4()}"
        self.folder = cloud.root / self.id
        self.model = body.get("model", {}).get("id", MODELS[0])

    def sh(self, script, stdin="", check=True):
        done = subprocess.run(
            ["sh", "-c", script],
            cwd=self.folder,
            env=self.cloud.env,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), f"{script}\n{done.stderr}"
        return done.stdout

    def clone(self):
        self.folder.mkdir(parents=True)
        self.sh(f"git clone -q -b {self.body['repos'][0]['startingRef']} '{self.cloud.remote}' .")
        self.sh("git config user.name Cloud; git config user.email cloud@example.com")
        if not self.body.get("workOnCurrentBranch"):
            self.sh(f"git checkout -q -b cursor/{self.id[-4:]}")

    def push(self, flags=""):
        """Commit and push as an agent does that follows Baton's preamble."""
        branch = self.sh(
            "git add -A; git add --force .orchestrate; git commit -q -m 'Cloud work' >&2;"
            f"git push -q {flags} origin HEAD && git branch --show-current"
        )
        self.pushed[branch.strip()] = None

    def view(self):
        status = "ACTIVE" if self.runs[-1].active else "IDLE"
        known = {key: self.body[key] for key in ("name", "repos") if key in self.body}
        url = f"{self.cloud.url}/agents/{self.id}"
        latest = self.runs[-1].id
        return {"id": self.id, "status": status, "url": url, "latestRunId": latest} | known | TIMES


class Run:
    def __init__(self, agent, prompt):
        self.agent, self.prompt, self.id = agent, prompt, f"run-{uuid4()}"
        self.status, self.details, self.events, self.requests = "CREATING", {}, [], 0
        self.cancelled, self.changed = threading.Event(), threading.Condition()
        block = re.search(r"```sh\n(.*?)```", prompt, re.DOTALL)
        self.preamble = block[1] if block else ""
        agent.runs.append(self)
        threading.Thread(target=self.go, daemon=True).start()

    @property
    def active(self):
        return self.status in ("CREATING", "RUNNING")

    def go(self):
        try:
            if not self.agent.folder.exists():
                self.agent.clone()
            self.status = "RUNNING" if self.active else self.status
            reply = self.agent.cloud.work(self)
            self.say(reply)
            self.end("FINISHED", result=reply)
        except RunError as error:
            self.end("ERROR", error={"message": str(error)})
        except Exception:
            if self.active:
                self.agent.cloud.errors.append(traceback.format_exc())
            self.end("ERROR")

    def emit(self, kind, data):
        with self.changed:
            if self.active:
                self.events.append((f"{self.id}-{len(self.events)}", kind, data))
                self.changed.notify_all()

    def say(self, text):
        for part in (text[:3], text[3:]):
            self.emit("assistant", {"text": part})

    def tool(self, command, stdin=""):
        call = {"callId": str(uuid4()), "name": "run_terminal_cmd", "args": {"command": command}}
        self.emit("tool_call", {**call, "status": "running"})
        output = self.agent.sh(command, stdin, check=False)
        self.emit("tool_call", {**call, "status": "completed", "result": {"output": output}})
        return output

    def end(self, status, **details):
        with self.changed:
            result = {"runId": self.id, "status": status, "text": details.get("result")}
            self.emit("result", {k: v for k, v in result.items() if v} | self.git())
            self.emit("done", {})
            if self.active:
                self.status, self.details = status, details
        self.cancelled.set()

    def git(self):
        repo = ADDRESS.removeprefix("https://")
        branches = [{"repoUrl": repo, "branch": name} for name in self.agent.pushed]
        return {"git": {"branches": branches}} if branches else {}

    def view(self):
        with self.changed:
            names = {"id": self.id, "agentId": self.agent.id, "status": self.status}
            return names | TIMES | self.details | self.git()

    def usage(self):
        cached = INPUT_TOKENS // 4
        counts = {
            "inputTokens": INPUT_TOKENS - 2 * cached,
            "cacheReadTokens": cached,
            "cacheWriteTokens": cached,
            "outputTokens": OUTPUT_TOKENS,
            "totalTokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        return {name: count * self.requests for name, count in counts.items()}


class FakeCursor(ThreadingHTTPServer):
    """Use as a context manager. `faults` has, by route, the refusals of its next requests."""

    def __init__(self, root, remote, env):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.root, self.remote, self.env = root, remote, env
        self.work = lambda run: "ok"
        self.agents, self.errors, self.lock = {}, [], threading.Lock()
        self.faults = {name: [] for name in ROUTES}
        self.calls, self.resumed = Counter(), []
        self.events_per_connection = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for run in self.runs:
            run.end("CANCELLED")
        self.shutdown()
        self.server_close()
        assert not self.errors, self.errors[0]

    @property
    def runs(self):
        return [run for agent in list(self.agents.values()) for run in agent.runs]

    def branches(self):
        query = ["git", "-C", self.remote, "branch", "--format=%(refname:short)"]
        return subprocess.check_output(query, env=self.env, text=True).split()

    def create_agent(self, body):
        agent = Agent(self, body)
        [repo] = body["repos"]
        if not re.fullmatch(r"bc-[0-9a-f-]{36}", agent.id) or len(body.get("name", "")) > 100:
            raise Refusal(400, "validation_error")
        if agent.id in self.agents:
            raise Refusal(409, "agent_id_conflict")
        if agent.model not in MODELS:
            raise Refusal(400, "invalid_model")
        if repo["url"] != ADDRESS:
            raise Refusal(400, "repository_access")
        if repo["startingRef"] not in self.branches():
            raise Refusal(400, "validation_error", "Failed to verify existence of branch.")
        run = Run(agent, body["prompt"]["text"])
        self.agents[agent.id] = agent
        return {"agent": agent.view(), "run": run.view()}

    def list_agents(self, body):
        return {"items": [agent.view() for agent in reversed(self.agents.values())]}

    def get_agent(self, body, agent):
        return agent.view()

    def create_run(self, body, agent):
        if agent.runs[-1].active:
            raise Refusal(409, "agent_busy")
        return {"run": Run(agent, body["prompt"]["text"]).view()}

    def get_run(self, body, agent, run):
        return run.view()

    def cancel(self, body, agent, run):
        if not run.active:
            raise Refusal(409, "run_not_cancellable")
        run.end("CANCELLED")
        return {"id": run.id}

    def stream(self, body, agent, run):
        return run

    def usage(self, body, agent):
        runs = [{"id": run.id, "usage": run.usage()} for run in agent.runs]
        total = {name: sum(run["usage"][name] for run in runs) for name in runs[0]["usage"]}
        cents = total["totalTokens"] / 1000
        cost = {"rawCostCents": 2 * cents, "chargedCents": cents}
        return {"totalUsage": total, "cost": cost, "runs": runs}

    def models(self, body):
        return {"items": [{"id": name, "displayName": name} for name in MODELS]}

    def find(self, agent=None, run=None):
        if agent is None:
            return []
        if agent not in self.agents:
            raise Refusal(404, "agent_not_found")
        runs = [each for each in self.agents[agent].runs if each.id == run]
        if run and not runs:
            raise Refusal(404, "run_not_found")
        return [self.agents[agent], *runs]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        with suppress(ConnectionError):
            try:
                with self.server.lock:
                    answer = self.route(body)
                self.stream(answer) if isinstance(answer, Run) else self.answer(200, answer)
            except Refusal as no:
                if no.status:
                    error = {"code": no.code, "message": no.message}
                    self.answer(no.status, {"error": error}, no.headers)

    do_POST = do_GET

    def route(self, body):
        cloud, request = self.server, f"{self.command} {self.path.partition('?')[0]}"
        for name, pattern in ROUTES.items():
            if match := re.fullmatch(pattern, request):
                cloud.calls[name] += 1
                if (given := self.headers["Authorization"]) != f"Bearer {KEY}":
                    raise Refusal(401, "unauthorized", f"Invalid API key in {given}")
                fault = cloud.faults[name].pop(0) if cloud.faults[name] else None
                if fault and not fault.late:
                    raise fault
                answer = getattr(cloud, name)(body, *cloud.find(*match.groups()))
                if fault:
                    raise fault
                return answer
        raise Refusal(404, "not_found")

    def answer(self, status, body, headers=None):
        self.begin(status, "application/json", headers or {})
        self.wfile.write(json.dumps(body).encode())

    def begin(self, status, kind, headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, run):
        at, ids = 0, [event[0] for event in run.events]
        if last := self.headers["Last-Event-ID"]:
            if last not in ids:
                raise Refusal(400, "invalid_last_event_id")
            at = ids.index(last) + 1
            self.server.resumed.append(last)
        self.begin(200, "text/event-stream", {"X-Cursor-Stream-Retention-Seconds": "86400"})
        self.event(None, "status", {"runId": run.id, "status": run.status})
        stop = at + (self.server.events_per_connection or float("inf"))
        while at < stop:
            with run.changed:
                if at == len(run.events) and run.active:
                    run.changed.wait(0.2)
                event, active = run.events[at : at + 1], run.active
            if not (event or active):
                return
            self.event(*(event[0] if event else (None, "heartbeat", {})))
            at += len(event)

    def event(self, name, kind, data):
        text = f"event: {kind}\ndata: {json.dumps(data, ensure_ascii=False)}\n\n"
        self.wfile.write((f"id: {name}\n{text}" if name else text).encode())
        if kind == "assistant":
            # The same news in the SDK's shape, which is the one that the SDK resumes from.
            self.event(name, "interaction_update", {"type": "text-delta", **data})

    def log_message(self, *_):
        pass

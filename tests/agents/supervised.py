"""Run one turn the way a supervisor does: in a process of its own that adopts orphans."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import msgspec

from baton.model.agent import Activity, Outcome, Request
from baton.runners import agent_access, process, sandbox
from baton.runners.conversation import converse


class Job(msgspec.Struct):
    request: Request
    folder: str
    protected: list[str]
    silence: float


class Supervised:
    """A started turn. Closing the supervisor's stdin is the operator's cancel."""

    def __init__(self, job, env):
        self.folder = Path(job.folder)
        argv = [sys.executable, "-P", __file__, msgspec.json.encode(job)]
        self.process = subprocess.Popen(argv, env=env, stdin=subprocess.PIPE)

    def cancel(self):
        self.process.stdin.close()
        return self.outcome()

    def outcome(self):
        assert self.process.wait() == 0
        return msgspec.json.decode((self.folder / "outcome.json").read_bytes(), type=Outcome)

    def transcript(self):
        path = self.folder / "transcript.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [msgspec.json.decode(line, type=Activity) for line in lines]

    def growth_mb(self):
        """How much the supervisor's peak memory grew during the turn."""
        return float((self.folder / "growth").read_text())


class Stage:
    """A user's repository, a checkout beside it, and turns of agents in that checkout."""

    def __init__(self, root, env):
        self.root, self.env = root, env
        self.repository, self.checkout = root / "repository", root / "checkouts" / "one"
        for folder in (self.repository, self.checkout):
            subprocess.run(["git", "init", "-q", "-b", "main", folder], env=env, check=True)
        self.turns = []

    def start(self, agent, prompt="Do the task.", silence=240.0, **request):
        folder = self.root / f"turn-{len(self.turns)}"
        (folder / "scratch").mkdir(parents=True)
        (folder / "prompt.md").write_text(prompt)
        request = {
            "checkout": str(self.checkout),
            "timeout": 240.0,
            **request,
        }
        request = Request(attempt="a1", agent=agent, scratch=str(folder / "scratch"), **request)
        protected = [str(self.repository), str(self.checkout.parent)]
        self.turns.append(Supervised(Job(request, str(folder), protected, silence), self.env))
        return self.turns[-1]

    def run(self, *args, **kwargs):
        return self.start(*args, **kwargs).outcome()

    def close(self):
        for turn in self.turns:
            turn.process.stdin.close()
            turn.process.wait()


def running(folder):
    """The live processes that work in this folder."""
    import psutil

    processes = psutil.process_iter(["cwd"])
    return [process for process in processes if process.info["cwd"] == str(folder)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def with_closed_home(argv):
    """A real home is not under /tmp, so take away what a test's home gains from being there."""
    home = str(Path.home().resolve())
    first = next(index for index, word in enumerate(argv) if word.startswith(f"{home}/")) - 1
    return [*argv[:first], "--ro-bind", home, home, *argv[first:]]


def peak_mb():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << 20)
    # On Linux, ru_maxrss starts at the peak of the process that started this one.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def supervise(job):
    request, folder = job.request, Path(job.folder)

    def confine(argv, state):
        if request.sandbox != "outer":
            return list(argv)
        writable = [Path(p) for p in (request.checkout, request.scratch, *request.writable, *state)]
        protected = [Path(path) for path in job.protected]
        logins = agent_access.readable(request.agent, request.model, state)
        argv = sandbox.confine(
            argv, cwd=writable[0], writable=writable, protected=protected, readable=logins
        )
        return with_closed_home(argv)

    process.adopt_orphans()
    before = peak_mb()
    outcome = converse(
        request,
        prompt=folder / "prompt.md",
        folder=folder,
        env=os.environ,
        confine=confine,
        silence=job.silence,
        stop=sys.stdin.fileno(),
    )
    (folder / "growth").write_text(str(peak_mb() - before))
    (folder / "outcome.json").write_bytes(msgspec.json.encode(outcome))


if __name__ == "__main__":
    supervise(msgspec.json.decode(sys.argv[1], type=Job))

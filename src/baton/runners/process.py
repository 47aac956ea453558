"""Run a command under a deadline, and leave nothing of it behind."""

import ctypes
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from math import inf
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:
    from psutil import Process

TERM_GRACE = 3.0  # between SIGTERM and SIGKILL
PIPE_GRACE = 1.0  # for output that is still on its way when the command has exited

# No wait is longer than this, so a wait that took much longer was the machine sleeping.
_TICK = 2.0
# bubblewrap's inner process outlives it by a moment. Waiting is far cheaper than a search.
_LAST_BREATH = 0.05
_PR_SET_CHILD_SUBREAPER = 36
_MARK = "BATON_COMMAND"
_adopter: int | None = None

Ending = Literal["exit", "timeout", "silence", "stopped"]
# An open file takes output directly. A function is given it in chunks, then b"" at its end.
Sink = IO[bytes] | Callable[[bytes], None]


class Exit(Struct, frozen=True):
    """How a command ended. A negative code is the signal that killed it."""

    code: int
    ended: Ending = "exit"


def adopt_orphans() -> None:
    """Inherit descendants whose parents die, so that none can slip away (Linux only).

    From here on, this process must run one command at a time.
    """
    global _adopter
    if (
        sys.platform == "linux"
        and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    ):
        _adopter = os.getpid()


def end_marked(marker: str) -> None:
    """End every other process whose environment has BATON_ATTEMPT=marker."""
    _end(lambda: _marked("BATON_ATTEMPT", marker), time.sleep)


def run_logged(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    timeout: float,
    stop: int,
    stdout: Path | None = None,
) -> Exit:
    """Run a command with its output added to `log`, or its stdout alone written to `stdout`.

    A command that cannot be started exits 127, as in a shell, with the cause in the log.
    """
    with ExitStack() as files:
        err = files.enter_context(log.open("ab"))
        out = files.enter_context(stdout.open("wb")) if stdout else err
        try:
            command = StartedCommand(argv, cwd=cwd, env=env, stdout=out, stderr=err)
        except OSError as error:
            err.write(os.fsencode(f"cannot run {argv[0]}: {error}\n"))
            return Exit(127)
        return command.wait(timeout=timeout, stop=stop)


def tail_of(path: Path, limit: int) -> str:
    """The last `limit` bytes of a file, as text. A missing file is empty."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - limit))
            return file.read(limit).decode(errors="replace")
    except FileNotFoundError:
        return ""


class StartedCommand:
    """A started command. `wait` sees it and all of its descendants to their end."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdout: Sink,
        stderr: Sink,
        stdin: IO[bytes] | None = None,
        tidies: float = 0.0,
    ) -> None:
        self._tidies = tidies
        self._adopting = _adopter == os.getpid()
        # Such as a signing agent that an earlier `git commit` started.
        self._unrelated = set(_children()) if self._adopting else set()
        self._mark = os.urandom(8).hex()
        self._process = process = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**env, "PWD": str(cwd), _MARK: self._mark},
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE if callable(stdout) else stdout,
            stderr=subprocess.PIPE if callable(stderr) else stderr,
            start_new_session=True,
        )
        self._pipes = {
            pipe.fileno(): (pipe, sink)
            for pipe, sink in ((process.stdout, stdout), (process.stderr, stderr))
            if pipe and callable(sink)
        }
        self._exited, tell = os.pipe()
        self._reaper = threading.Thread(target=self._reap, args=(tell,), daemon=True)
        self._reaper.start()

    def wait(
        self,
        *,
        timeout: float,
        stop: int,
        silence: float = inf,
        grace: Callable[[], float] = lambda: inf,
    ) -> Exit:
        """Wait for an exit, a deadline, or `stop` to become readable.

        Once the caller has what it needs, `grace` gives the seconds that the command has left to
        exit by itself. Ending it then counts as an exit. An infinite grace cancels an earlier one.
        """
        try:
            ended = self._watch(timeout, stop, silence, grace)
            lingered = ended == "exit" and self._process.returncode is None
        finally:
            self._clean_up()
        return Exit(0 if lingered else self._process.returncode, ended)

    def _watch(
        self, timeout: float, stop: int, silence: float, grace: Callable[[], float]
    ) -> Ending:
        awake = heard = 0.0
        leave = inf
        while True:
            before = time.monotonic()
            deadline = min(leave, timeout, heard + silence)
            ready = self._pump(min(deadline - awake, _TICK), stop, self._exited)
            awake += min(time.monotonic() - before, 2 * _TICK)
            if self._exited in ready:
                self._drain(PIPE_GRACE)
                return "exit"
            if stop in ready:
                return "stopped"
            if ready:
                heard = awake
            leave = min(leave, awake + left) if (left := grace()) < inf else inf
            if awake >= min(leave, timeout, heard + silence):
                return "exit" if leave < inf else "timeout" if awake >= timeout else "silence"

    def _pump(self, seconds: float, *others: int) -> list[int]:
        """Wait for output or for one of `others`, pass output on, and say what was ready."""
        poll = select.poll()
        for fd in (*self._pipes, *others):
            poll.register(fd, select.POLLIN)
        ready = [fd for fd, _ in poll.poll(max(seconds, 0) * 1000)]
        for fd in self._pipes.keys() & ready:
            pipe, sink = self._pipes[fd]
            if not (chunk := os.read(fd, 1 << 16)):
                del self._pipes[fd]
                pipe.close()
            sink(chunk)
        return ready

    def _drain(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while self._pipes and (left := until - time.monotonic()) > 0:
            self._pump(left)

    def _reap(self, tell: int) -> None:
        """Wait for the command, and collect adopted orphans so that none stays a zombie."""
        try:
            while self._adopting and self._process.returncode is None:
                pid, status = os.wait()
                if pid == self._process.pid:
                    self._process.returncode = os.waitstatus_to_exitcode(status)
            self._process.wait()
        finally:
            os.close(tell)

    def _clean_up(self) -> None:
        try:
            if self._adopting and self._process.returncode is not None:
                _collect(patience=_LAST_BREATH)
            _end(self._survivors, self._pump, self._tidies)
            self._drain(PIPE_GRACE)
        except BaseException:
            # A sink that raises (on a full disk, say) must not leave anything running.
            _end(self._survivors, time.sleep)
            raise
        finally:
            for pipe, _ in self._pipes.values():
                pipe.close()
            self._reaper.join()
            os.close(self._exited)
            if self._adopting:
                _collect()

    def _survivors(self) -> "list[Process]":
        if not self._adopting:
            return _marked(_MARK, self._mark, session=self._process.pid)
        return _families([child for child in _children() if child not in self._unrelated])


def _collect(patience: float = 0.0) -> None:
    """Reap the children that have exited, or that do so within `patience` seconds."""
    until = time.monotonic() + patience
    with suppress(ChildProcessError):
        while (found := os.waitpid(-1, os.WNOHANG)[0]) or time.monotonic() < until:
            time.sleep(0 if found else 0.0003)


def _children() -> "list[Process]":
    """This process's children. Having none, the usual case, costs one system call."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []
    import psutil

    return psutil.Process().children()


def _marked(name: str, value: str, session: int | None = None) -> "list[Process]":
    import psutil

    found = []
    for process in map(_process, psutil.pids()):
        with suppress(psutil.Error, OSError):
            if process and (
                os.getsid(process.pid) == session or process.environ().get(name) == value
            ):
                found.append(process)
    return _families(found)


def _process(pid: int) -> "Process | None":
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid) if pid not in (0, os.getpid()) else None
    return None


def _families(roots: "list[Process]") -> "list[Process]":
    """These processes and their descendants."""
    if not roots:
        return []
    import psutil

    found = dict.fromkeys(roots)
    for root in roots:
        with suppress(psutil.Error):
            found |= dict.fromkeys(root.children(recursive=True))
    return [process for process in found if process.pid != os.getpid()]


def _end(
    find: "Callable[[], list[Process]]", pause: Callable[[float], object], tidies: float = 0.0
) -> None:
    """SIGTERM, a grace, then SIGKILL, looking again each time: the dying may fork."""
    # Parents come first, or a shell would go on to its next command when its child dies.
    if not (targets := dict.fromkeys(find())):
        return
    import psutil

    began, grace = time.monotonic(), tidies or TERM_GRACE
    told: set[Process] = set()
    while True:
        waited = time.monotonic() - began
        alive = set()
        for process in targets:
            with suppress(psutil.Error):
                if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                if waited > grace:
                    process.kill()
                # bubblewrap would die at once and take its contents with it, with no grace.
                elif process not in told and process.name() != "bwrap":
                    process.terminate()
                    process.send_signal(signal.SIGCONT)
                    told.add(process)
                alive.add(process)
        # What outlives SIGKILL is stuck in the kernel, and waiting will not help.
        if waited > grace + 2 * TERM_GRACE:
            return
        if alive:
            pause(min(0.002 + waited / 4, 0.1))
        fresh = {process: None for process in find() if process not in targets}
        if not alive and not fresh:
            return
        targets |= fresh
        if tidies:
            told.update(fresh)

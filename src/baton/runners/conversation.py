"""One turn of any agent: the same deadline, sandbox, transcript and clean-up for every driver."""

import re
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from math import inf
from pathlib import Path

from msgspec.structs import replace

from baton.agents import registry, templates
from baton.agents.driver import Driver
from baton.agents.failures import classify, out_of_budget
from baton.formats.handoff import read_handoff
from baton.formats.returns import read_return
from baton.model.agent import Failure, Outcome, Request
from baton.runners import agent_access
from baton.runners.process import Exit, StartedCommand, tail_of
from baton.runners.transcript import ENTRY_LIMIT, Stream, Transcript
from baton.secrets import masked_end

MESSAGE_LIMIT = 1 << 20
# Seconds that an agent gets to exit once it has given its result.
_EXIT_GRACE = 5.0
# Seconds that it may wait for its own background jobs. One of them may be a server that never ends.
_JOB_GRACE = 600.0
# Seconds that it gets once its budget is spent, in case that was on its final message.
_BUDGET_GRACE = 1.0
_EVENT_LIMIT = 16 << 20
_STDERR_LIMIT = 4000
_EVENT = re.compile(rb'^\{ *".*', re.MULTILINE)

# bubblewrap exits 137 both when its command does and when that command is killed. A shell tells
# them apart: it reports a kill on its own stderr, which goes to the file named by $0.
_WITNESS = 'trap : TERM; exec 3>&2 2>"$0"; (exec "$@" 2>&3 3>&-); s=$?; echo exit >&2; exit $s'


def converse(
    request: Request,
    *,
    prompt: Path,
    folder: Path,
    env: Mapping[str, str],
    confine: Callable[[Sequence[str], Sequence[str]], list[str]],
    silence: float,
    stop: int,
    pass_env: Sequence[str] = (),
) -> Outcome:
    """Run one turn, leaving transcript.jsonl, reply.md and the raw logs in `folder`."""
    reply = folder / "reply.md"
    reply.write_bytes(b"")
    if problem := registry.missing(request.agent, env):
        return Outcome(failure=Failure("setup", problem))
    driver = registry.driver_class(request.agent.kind)(request, {**env, **request.agent.env})
    argv = driver.command()
    state = [*driver.state_paths(), *(str(Path(path).expanduser()) for path in request.agent.state)]
    withheld = agent_access.withheld(request, state, driver.env, pass_env)
    given = {name: value for name, value in driver.env.items() if name not in withheld}
    if driver.prompt_limit and prompt.stat().st_size > driver.prompt_limit:
        prompt = _pointer(prompt, Path(request.scratch))
    witness = Path(request.scratch, "witness")
    if request.sandbox == "outer":
        argv = ["/bin/sh", "-c", _WITNESS, str(witness), *argv]

    with ExitStack() as files:
        transcript = Transcript(files.enter_context((folder / "transcript.jsonl").open("ab")))
        out = files.enter_context((reply if driver.plain else folder / "stdout.log").open("wb"))
        err = files.enter_context((folder / "stderr.log").open("wb"))
        if driver.plain:
            stdout = Stream(out, transcript, partial(transcript.add_lines, "text"), ENTRY_LIMIT)
        else:
            stdout = Stream(out, transcript, partial(_read, driver, transcript), _EVENT_LIMIT)
        try:
            command = StartedCommand(
                confine(argv, state),
                cwd=Path(request.checkout),
                env=given | driver.environment(),
                stdin=files.enter_context(prompt.open("rb")),
                tidies=driver.tidies,
                stdout=stdout,
                stderr=Stream(err, transcript, partial(transcript.add_lines, "log"), ENTRY_LIMIT),
            )
        except OSError as error:
            return Outcome(failure=Failure("setup", f"cannot start the agent: {error}"))
        patience = _Patience(driver, transcript)
        end = command.wait(
            timeout=request.timeout, stop=stop, silence=silence, grace=patience.grace
        )

    stderr = masked_end(tail_of(folder / "stderr.log", MESSAGE_LIMIT), _STDERR_LIMIT).strip()
    if request.sandbox == "outer":
        if end.code > 128 and tail_of(witness, 100) != "exit\n":
            end = Exit(128 - end.code, end.ended)
        elif end.code and stderr.startswith((f"{witness}:", "bwrap:")):
            return Outcome(failure=Failure("setup", f"cannot start the agent: {stderr}"))
    outcome = driver.outcome(end.code, stderr)
    if not driver.plain:
        reply.write_text(outcome.message, encoding="utf-8", errors="replace")
    outcome.message = _message(reply)
    outcome.failure = _failure(end, outcome.failure, stderr, request.timeout, silence)
    if patience.overspent and outcome.failure and end.ended != "stopped":
        outcome.failure = out_of_budget(request.budget_usd)
    failure = None if driver.leased else outcome.failure
    missed = [n for n in withheld if failure and (failure.mode == "setup" or n in failure.error)]
    if failure and missed:
        advice = f"Baton kept these variables from it: {', '.join(missed)}. If it needs one"
        advice = f"{failure.error}\n[{advice}, add it to `pass_env` in baton.toml.]"
        outcome.failure = replace(failure, error=advice)
    outcome.last_activity = transcript.last_activity
    outcome.last_tool = transcript.last_tool
    return outcome


class _Patience:
    """Decides how much longer an agent may run, from what it has said and spent."""

    def __init__(self, driver: Driver, transcript: Transcript) -> None:
        self._driver, self._transcript = driver, transcript
        self._seen = transcript.last_activity
        self.overspent = False

    def grace(self) -> float:
        driver, budget = self._driver, self._driver.request.budget_usd
        if driver.finished:
            waits = driver.interim is not None and not _says_done(driver.interim)
            return _JOB_GRACE if waits else _EXIT_GRACE
        # A new tool call shows that the agent means to go on.
        last = self._transcript.last_activity
        goes_on = last is not self._seen and last is not None and last.kind == "tool"
        self._seen = last
        if budget is None or (driver.spent() or 0) < budget:
            return inf
        self.overspent = True
        return 0.0 if goes_on else _BUDGET_GRACE


@lru_cache(maxsize=1)
def _says_done(message: str) -> bool:
    """An agent that reports its work as done is not waiting for the jobs that it left running."""
    handoff = read_handoff(message)
    verdict = handoff.verification is not None and handoff.status is None
    return handoff.status == "success" or verdict or read_return(message).goal_status == "complete"


def _pointer(prompt: Path, scratch: Path) -> Path:
    """A short prompt that sends the agent to the whole one."""
    whole = shutil.copyfile(prompt, scratch / "prompt.md")
    pointer = scratch / "pointer.md"
    pointer.write_text(templates.fill("long-prompt", path=whole), encoding="utf-8")
    return pointer


def _read(driver: Driver, transcript: Transcript, block: bytes) -> None:
    for event in _EVENT.findall(block) if b'"' in block else ():
        try:
            activities = driver.read(event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            # The driver does not know this line. Hooks share stdout, and agents' formats change.
            transcript.add_lines("log", event[:ENTRY_LIMIT])
            continue
        for activity in activities:
            transcript.add(activity)


def _message(reply: Path) -> str:
    size = reply.stat().st_size
    with reply.open("rb") as file:
        if size <= MESSAGE_LIMIT:
            return file.read().decode(errors="replace")
        head = file.read(MESSAGE_LIMIT // 2).decode(errors="replace")
    gap = (
        f"[... {size - MESSAGE_LIMIT:,} bytes cut; the whole message is in {reply.absolute()} ...]"
    )
    return f"{head}\n\n{gap}\n\n{tail_of(reply, MESSAGE_LIMIT // 2)}"


def _failure(
    end: Exit, judged: Failure | None, stderr: str, timeout: float, silence: float
) -> Failure | None:
    """Why the turn failed. The driver cannot know of a stop, a deadline or a signal."""
    if end.ended == "stopped":
        return Failure("unknown", "stopped")
    if end.ended == "timeout":
        return Failure("cap-hit", f"the turn passed its deadline of {timeout:g} s")
    if end.ended == "silence":
        return Failure("unknown", f"the agent was silent for {silence:g} s")
    if judged is None:
        return None
    if end.code < 0:
        name = signal.strsignal(-end.code) if -end.code in signal.valid_signals() else "unknown"
        error = f"the agent was killed by signal {-end.code} ({name})\n{stderr}".strip()
        return Failure("oom" if classify(stderr).mode == "oom" else "unknown", error)
    if end.code == 137:
        return Failure("oom", judged.error)
    return judged

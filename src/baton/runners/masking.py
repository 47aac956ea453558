"""Taking keys out of what a job hands back, before it is stored, shown or put in a prompt.

Commits are left as they are.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from baton.files import replacing
from baton.git.inspection import confidential
from baton.model.config import AgentConfig
from baton.model.jobs import Job, TestReport
from baton.secrets import exempt, mask, remember, variable_secrets

T = TypeVar("T")
# Fields whose text Baton will use again, so that it must stay exact.
_EXACT = ("command", "session")
# The fields of a plan that are only read. Names, paths and commands must keep their meaning.
_PROSE = ("summary", "acceptanceCriteria", "questions", "scopedGoal", "brief", "acceptance", "note")
_BLOCK = 1 << 20


def remember_secrets(worktree: Path, copy: Sequence[str], agents: Iterable[AgentConfig]) -> None:
    """Have this process mask the keys in these agents' tables, and those that `copy` brings."""
    in_tables = [each for agent in agents for each in variable_secrets(agent.env)]
    remember(confidential(worktree, copy, in_tables).values)


def exempt_names(job: Job, worktree: Path) -> None:
    """A setting may only repeat the name of the project, a commit or a task, which is no secret.

    Masked, it would spoil a reply that must give that name, and the commit in the job's result.
    """
    exempt([worktree.name, job.commit, *job.branches, *job.variables.values()])


def masked(value: T) -> T:
    """A result or a command with all of its text masked, so that a new field needs no thought."""
    return _masked(value)  # type: ignore[no-any-return]


def _masked(value: Any) -> Any:
    match value:
        case str():
            return mask(value)
        case list():
            return [_masked(each) for each in value]
        case dict():
            return {key: _masked(each) for key, each in value.items()}
        case TestReport():
            return _masked_report(value)
        case Struct():
            names = (name for name in value.__struct_fields__ if name not in _EXACT)
            return replace(value, **{name: _masked(getattr(value, name)) for name in names})
    return value


def _masked_report(report: TestReport) -> TestReport:
    """A test's name may hold its arguments. The names are masked at one go, as they are many."""
    *hidden, _ = mask("\0".join([*report.outcomes, ""])).split("\0")
    names = dict(zip(report.outcomes, hidden, strict=True))
    # Tests that come to share a name get their worst outcome, which is entered last.
    outcomes = {names[test]: outcome for test, outcome in report.outcomes.items()}
    for bad in ("skipped", "failed"):
        outcomes |= {names[test]: each for test, each in report.outcomes.items() if each == bad}
    messages = {mask(test): mask(text) for test, text in report.messages.items()}
    return TestReport(outcomes, messages, _masked(report.problem))


def mask_file(path: Path) -> None:
    """Mask a file of any size in place."""
    with suppress(FileNotFoundError), path.open("rb") as raw, replacing(path) as draft:
        while block := raw.read(_BLOCK) + raw.readline(_BLOCK):
            draft.write(masked_bytes(block))


def masked_bytes(content: bytes) -> bytes:
    """Bytes that are not text pass through unchanged."""
    return mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def masked_plan(content: bytes, given: bytes) -> bytes:
    """A plan with real keys taken out of the prose that the planner added to the `given` one."""
    try:
        plan, kept = json.loads(content), {text for *_, text in _prose(json.loads(given or b"{}"))}
        added = [each for each in _prose(plan) if each[2] not in kept]
    except (ValueError, RecursionError):
        return content  # It will be refused, and go back to its planner.
    for holder, key, text in added:
        holder[key] = mask(text, examples=False)
    changed = any(holder[key] != text for holder, key, text in added)
    return json.dumps(plan, indent=2).encode() if changed else content


def _prose(value: Any, is_prose: bool = False) -> Iterator[tuple[Any, Any, str]]:
    """Each piece of prose in decoded JSON, with the list or object that holds it, and its key."""
    if not isinstance(value, dict | list):
        return
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        reads = is_prose or key in _PROSE
        if reads and isinstance(each, str):
            yield value, key, each
        yield from _prose(each, reads)

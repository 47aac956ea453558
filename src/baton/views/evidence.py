"""What Baton itself found out about a task, as opposed to what its agent said."""

from baton.model.records import Evidence
from baton.model.task import Task
from baton.rules.inbox import gist
from baton.store.database import Store

_FILES_NAMED = 20
_ITEMS_NAMED = 10
_EXPLAINED = ("failed", "overruled", "not gating", "not run", "no worse", "referred", "chosen")


def describe(evidence: Evidence) -> str:
    """One gate's result in one line, with the files or tests that it is about."""
    return _line(evidence, gist(evidence.output, most=_ITEMS_NAMED))


def heading(evidence: Evidence) -> str:
    """One gate's result, to stand above the rest of its output."""
    return _line(evidence, evidence.output.partition("\n")[0])


def _line(evidence: Evidence, cause: str) -> str:
    subject = f" `{evidence.subject}`" if evidence.subject else ""
    cause = cause if evidence.result in _EXPLAINED else ""
    return f"{evidence.gate}{subject}: {evidence.result}. {cause}".strip().rstrip(":")


def facts(store: Store, task: Task) -> list[str]:
    """The evidence on the task's present commit, for its planner."""
    if task.commit is None or task.spec.verifies:
        return []
    gates = [
        each for _, each in store.records(Evidence, task=task.key) if each.commit == task.commit
    ]
    files = next((each.files for each in reversed(gates) if each.files), task.gating.files)
    more = f" and {len(files) - _FILES_NAMED} more" if len(files) > _FILES_NAMED else ""
    changes = f", which changes {', '.join(files[:_FILES_NAMED])}{more}" if files else ""
    found = [f"Commit {task.commit[:12]} on `{task.branch}`{changes}."]
    if task.gating.no_change:
        found.append("No change: it adds nothing to the result.")
    found += dict.fromkeys(f"Gate {describe(each)}" for each in gates)
    if task.strikes.repairs:
        found.append(f"Repairs: {task.strikes.repairs}.")
    return found

"""A pull request's title and body.

Whatever a user or an agent wrote is fenced, so it mentions nobody and closes no issue.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from baton.model.records import RoundRecord
from baton.model.state import State
from baton.model.task import Attempt, Gating, Task, Work
from baton.secrets import clip
from baton.store.database import Store
from baton.views import assurance, evidence, report, words

_TASKS_SHOWN = 100


def _title(name: str, text: str) -> str:
    line = text.strip().partition("\n")[0].removeprefix(f"{name}:").strip()
    return clip(f"{name}: {line}", 120).replace("@", "@\u200b")


def _section(heading: str, text: str, room: int) -> str:
    """One section of a body, cut so that three fit in GitHub's 65,536 characters."""
    text = re.sub("`{10,}", "`" * 9, clip(text.strip(), room))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"## {heading}\n\n{fence}text\n{text}\n{fence}\n\n" if text else ""


def of_task(state: State, store: Store, task: Task) -> tuple[str, str]:
    unchecked = [] if state.check else ["UNCHECKED: no check is set."]
    found = [*unchecked, str(assurance.of_task(state, task)), *evidence.facts(store, task)]
    body = (
        _section("Goal", task.spec.scoped_goal, 8000)
        + _section("Evidence", "\n".join(filter(None, found)), 20000)
        + _section("The agent's summary", store.reply(task.reply.turn_id), 30000)
    )
    return _title(task.spec.name, task.spec.scoped_goal), body.strip()


def _last_rounds(state: State, store: Store) -> Iterator[Task]:
    """Each line's task as it was at its last landed round, since later rounds reuse it."""
    rounds = {r.line: r for _, r in store.records(RoundRecord) if r.landed and r.files}
    for last in rounds.values():
        if task := state.tasks.get(last.task or ""):
            attempt = Attempt(work=Work(commit=last.commit), gating=Gating(files=last.files))
            yield replace(task, attempts=[attempt])


def of_result(state: State, store: Store) -> tuple[str, str]:
    found = report.of_run(state, live=True, workspace="")
    landed = [state.tasks[key] for key in state.in_phase["done"]]
    landed = [t for t in landed if t.scope is not None and not (t.spec.verifies or t.line)]
    landed += _last_rounds(state, store)
    facts = ["\n  ".join([t.key, *evidence.facts(store, t)]) for t in landed[:_TASKS_SHOWN]]
    if len(landed) > _TASKS_SHOWN:
        facts.append(f"and {len(landed) - _TASKS_SHOWN:,} more")
    body = (
        _section("Summary", words.summary(found), 20000)
        + _section("Goal", found.goal, 8000)
        + _section("Evidence", "\n".join(facts), 30000)
    )
    return _title(found.slug, found.summary or found.goal), body.strip()

"""A pull request's title and body.

Whatever a user or an agent wrote is fenced or escaped, so it mentions nobody and closes no issue.
"""

from baton.engine.full_review import full_review
from baton.git.repository import Repository
from baton.model.state import State
from baton.model.task import Task
from baton.secrets import clip
from baton.store import origins
from baton.store.database import Store
from baton.store.home import Home
from baton.views import assurance, evidence, page, report
from baton.views.review_page import ReviewPage

# Of GitHub's 65,536 characters. The rest is for what is added to a body.
_ROOM = 60_000


def _title(name: str, text: str) -> str:
    line = text.strip().partition("\n")[0].removeprefix(f"{name}:").strip()
    return clip(f"{name}: {line}", 120).replace("@", "@\u200b")


def _section(heading: str, text: str, room: int) -> str:
    """One section of a body, cut so that three fit in GitHub's 65,536 characters."""
    text = clip(text.strip(), room)
    return f"## {heading}\n\n{page.code_block(text)}\n\n" if text else ""


def of_task(state: State, store: Store, task: Task) -> tuple[str, str]:
    unchecked = [] if state.check else ["UNCHECKED: no check is set."]
    found = [*unchecked, str(assurance.of_task(state, task)), *evidence.facts(store, task)]
    body = (
        _section("Goal", task.spec.scoped_goal, 8000)
        + _section("Evidence", "\n".join(filter(None, found)), 20000)
        + _section("The agent's summary", store.reply(task.reply.turn_id), 30000)
    )
    return _title(task.spec.name, task.spec.scoped_goal), body.strip()


def of_result(state: State, store: Store, home: Home, repo: Repository) -> tuple[str, str]:
    """The review, with its lists cut shorter until it fits."""
    found = report.of_run(state, live=True, workspace="")
    review = full_review(home, repo, state, store, found)
    pages = (page.as_markdown(ReviewPage(review, rows=n, steps=False)) for n in (50, 20, 8, 3))
    for body in pages:
        if len(body) <= _ROOM:
            break
    # Whole lines, since half of one could leave a mention outside its backticks.
    body = body if len(body) <= _ROOM else body[:_ROOM].rpartition("\n")[0]
    if issue := origins.load(home).issue:
        body = f"Closes {issue.reference}\n\n{body}"
    return _title(found.slug, found.summary or found.goal), body

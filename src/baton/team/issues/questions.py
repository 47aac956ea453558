"""A run's question, as it may be shown to whoever can read the issue."""

import re
from hashlib import sha256
from pathlib import Path

from baton.model.run import Question
from baton.model.state import State
from baton.rules import drafts
from baton.rules.inbox import gist
from baton.runners import masking
from baton.secrets import clip
from baton.store.home import Home
from baton.views.page import code_block

# The others are about the operator's machine, logins and money.
_ABOUT_THE_WORK = ("plan", "planner", "decision", "line", "red")
FOR_THE_OPERATOR = "The run needs whoever runs Baton, who will find the cause in `baton inbox`."
# This leaves room in one comment for Baton's own words.
_LONGEST = 50_000


def is_for_the_issue(question: Question) -> bool:
    """Nobody can approve a plan there that is too long to be shown whole."""
    is_cut = question.kind == "plan" and len(question.text) > _LONGEST
    return question.kind in _ABOUT_THE_WORK and not is_cut


def wording(question: Question) -> str:
    """What tells one wording of a question from another. A plan's changes with each edit."""
    return sha256(question.text.encode()).hexdigest()[:16]


def asking(home: Home, state: State, question: Question) -> str:
    if not is_for_the_issue(question):
        return FOR_THE_OPERATOR
    if question.kind == "plan":
        return (
            f"{drafts.HEADING}\n\n{fenced(home, state, drafts.describe(state))}\n\n"
            f"If you may write to this repository, comment `/baton {question.id} approve`, or "
            f"`/baton {question.id}` and what a new plan should do differently."
        )
    return (
        f"Baton has a question.\n\n{fenced(home, state, _without_output(state, question))}\n\n"
        f"If you may write to this repository, answer with a comment that begins "
        f"`/baton {question.id}`."
    )


def _without_output(state: State, question: Question) -> str:
    """What a command has printed may hold anything. Its headline and the choices remain."""
    if question.kind not in ("decision", "red"):
        return question.text
    task = state.tasks.get(question.subject)
    said = task.reply.last_words if task and task.reply.last_words in question.text else ""
    parts = gist(question.text), said, question.text.rpartition("\n\n")[2]
    return "\n\n".join(filter(None, parts))


def fenced(home: Home, state: State, text: str) -> str:
    """Without secrets or this machine's folders, and so that it mentions and links nothing."""
    run = state.run
    masking.remember_secrets(home.worktree(run), run.config.copy, run.config.agents.values())
    text = re.sub(rf"{re.escape(str(home.checkouts(run)))}(/[^/\s]+/work)?", ".", text)
    for folder, name in ((home.worktree(run), "."), (home.git_dir, ".git"), (Path.home(), "~")):
        if folder != folder.parent:
            text = re.sub(rf"(?<![\w.]){re.escape(str(folder))}(?![\w-])", name, text)
    return code_block(clip(text, _LONGEST))

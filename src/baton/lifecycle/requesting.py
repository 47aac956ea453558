"""Turning what a user asks for into a goal that needs nothing more from their shell."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from baton.errors import BatonError
from baton.git.command import printable
from baton.git.repository import Repository
from baton.model.goal import Goal
from baton.model.origin import IssueText
from baton.store import origins

# Every turn gets a copy.
_MOST_MEGABYTES = 16


def requested(repo: Repository, here: Path, goal: str | Goal, options: dict[str, Any]) -> Goal:
    """The whole request, as it was made in the folder `here`. It can wait in the queue as it is."""
    goal = Goal(goal, **options) if isinstance(goal, str) else replace(goal, **options)
    _refuse_file_name(goal.text.strip(), Path(), here, repo.worktree)
    origin = replace(
        goal.origin,
        folder=goal.origin.folder or _tracked_folder(repo, here, goal.ref),
        attachments=goal.origin.attachments | _hold(repo, goal.attach),
    )
    if goal.issue is not None:
        origin = replace(origin, issue=_read_issue(repo, str(goal.issue)))
    return replace(
        goal,
        text=goal.text if goal.text.strip() or not origin.issue else text_for(origin.issue),
        slack_channel=goal.slack_channel or os.environ.get("SLACK_CHANNEL_ID") or None,
        attach=(),
        issue=None,
        origin=origin,
    )


def text_for(issue: IssueText) -> str:
    """Baton's own words, so the title cannot name the run, close a tag or refer to anyone."""
    title = " ".join(re.sub(r'[<>"`#@]|://', " ", issue.title).split())
    return f'issue-{issue.number}: Resolve the issue "{title[:200]}"'


def _refuse_file_name(text: str, *folders: Path) -> None:
    if text == "-":
        raise BatonError('"-" is not a goal. Only `baton kickoff -` reads one from stdin.')
    # Unlike pathlib, this takes a long goal for no file's name, and does not raise.
    if any(os.path.isfile(folder / text) for folder in folders):  # noqa: PTH113
        raise BatonError(
            f"{text} is a file's name, not a goal. `baton kickoff --file PATH` reads the goal from "
            "a file. Or say what is to be done with it."
        )


def _tracked_folder(repo: Repository, here: Path, ref: str | None) -> str:
    """`here`, or the nearest folder above it that agents will find in their checkouts."""
    here, top = here.resolve(), repo.worktree.resolve()
    if here == top or not here.is_relative_to(top):
        return ""
    if (base := repo.user_git.resolve(ref or "HEAD")) is None:
        return ""
    inner = here.relative_to(top)
    listing = ("ls-tree", "-z", "-d", "-t", "--name-only", "--full-tree", base)
    found = repo.git.fields(*listing, "--", f":(literal){inner}")
    return printable(max(found, key=len, default=""))


def _hold(repo: Repository, paths: Sequence[str]) -> dict[str, str]:
    """Copy the files now, since a screenshot may be gone by the time that its goal starts."""
    contents: dict[str, bytes] = {}
    room = _MOST_MEGABYTES << 20
    paths = [paths] if isinstance(paths, str | Path) else paths
    for path in dict.fromkeys(Path(each).expanduser() for each in paths):
        try:
            with path.open("rb") as file:
                content = file.read(room + 1)
        except OSError as error:
            raise BatonError(f"{path} cannot be attached: {error.strerror}.") from None
        if (room := room - len(content)) < 0:
            raise BatonError(f"With {path}, the attachments come to over {_MOST_MEGABYTES} MB.")
        # macOS puts a narrow space in a screenshot's name, which agents cannot type.
        name = re.sub(r"[^\w.+-]+", "-", path.name)
        if name.casefold() in map(str.casefold, contents):
            raise BatonError(f"Two attachments are named {name}. Rename one.")
        contents[name] = content
    return {name: origins.hold(repo.git_dir, content) for name, content in contents.items()}


def _read_issue(repo: Repository, asked: str) -> IssueText:
    from baton.team import forges
    from baton.team.issues.text import text_of

    try:
        hosting, number = forges.locate_issue(repo, asked)
        with closing(forges.connect(hosting)) as forge:
            issue = text_of(forge, hosting.repository, forge.issue(number))
        is_elsewhere = "/" in asked and hosting.repository != forges.locate(repo).repository
        return replace(issue, repo_url=asked.rpartition("/issues/")[0]) if is_elsewhere else issue
    except BatonError as error:
        raise BatonError(f"The issue {asked} cannot be read: {error}.") from None

"""Making a new run, from a goal or from a workspace that the user wrote."""

import fcntl
import os
import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Literal

from msgspec.structs import replace
from platformdirs import user_data_path

from baton import team
from baton.engine.source import Source, read_bytes
from baton.errors import BatonError
from baton.files import replace_file
from baton.formats.board import read_board
from baton.formats.plan import read_plan, write_plan
from baton.git import refs
from baton.git.command import Git
from baton.git.repository import Repository
from baton.lifecycle import run_settings
from baton.model.events import EditBoard, EditPlan, Tick
from baton.model.goal import Goal
from baton.model.plan import Dispatcher, Plan, TaskSpec
from baton.model.run import Options, RunInfo
from baton.model.state import State
from baton.plugin_import import takeover
from baton.rules import plans, runs, step
from baton.store import origins, shared
from baton.store.database import Store, stored_run
from baton.store.goals import Goals
from baton.store.home import Home
from baton.store.mailbox import Mailbox
from baton.store.roster import FINISHED, Roster, unfinished_homes
from baton.views import words
from baton.views.files import make_workspace

_SOLO_TASK = "work"
_FILLER = frozenset(
    {"a", "an", "and", "for", "in", "of", "on", "please", "that", "the", "to", "with"}
)


def slug_for(goal: str) -> str:
    """The name before a colon, else the first few words. A goal with no Latin words gets a hash."""
    if named := re.match(r"\s*([a-z0-9][a-z0-9-]{0,59}):(?!//)", goal):
        return named[1]
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", goal[:400]) if not unicodedata.combining(c)
    )
    words = [word for word in re.findall(r"[a-z0-9]+", plain.lower()) if word not in _FILLER]
    slug = "-".join(words[:5])[:40].rstrip("-")
    return slug if len(slug) > 2 else f"run-{sha256(goal.encode()).hexdigest()[:6]}"


def clone(url: str) -> Path:
    """Baton's own copy of a remote repository, brought up to date."""
    name = slug_for(url.rstrip("/").rpartition("/")[2].removesuffix(".git"))
    folder = (
        user_data_path("baton") / "repositories" / f"{name}-{sha256(url.encode()).hexdigest()[:8]}"
    )
    if folder.exists():
        Git(folder)("pull", "--quiet", "--ff-only")
    else:
        folder.parent.mkdir(parents=True, exist_ok=True)
        Git(folder.parent)("clone", "--quiet", "--recurse-submodules", "--", url, str(folder))
    return folder


def begin(
    repo: Repository,
    folder: Path,
    plan: Plan,
    shape: Literal["tree", "board"],
    options: Options,
    *,
    planner: bool,
    to_read: bool = False,
) -> State:
    """A run's first state, with its base pinned to a commit. `to_read` allows no base."""
    ref = plan.base_branch
    base = repo.user_git.resolve(ref or "HEAD")
    if base is None and to_read:
        base = repo.git.resolve("HEAD") or repo.git("hash-object", "-t", "tree", os.devnull)
    if base is None and ref is None:
        raise BatonError(f"{repo.worktree} has no commits yet. Commit something first.")
    if base is None:
        raise BatonError(f"The base {ref} is not a branch, tag or commit in {repo.worktree}.")
    run = RunInfo(
        id=os.urandom(4).hex(),
        slug=plan.root_slug,
        shape=shape,
        worktree=os.path.relpath(repo.worktree, repo.git_dir),
        workspace=os.path.relpath(folder, repo.worktree),
        base_ref=ref or repo.head_name(),
        created_at=time.time(),
        options=options,
    )
    return runs.begin(run, plan, base, planner=planner)


def _source(folder: Path) -> EditPlan | EditBoard:
    plan, board = folder / "plan.json", folder / "board.toml"
    if not plan.exists() and not board.exists() and (earlier := takeover.earlier_state(folder)):
        return EditPlan(Plan(goal=earlier.root_slug, root_slug=earlier.root_slug))
    if plan.exists() == board.exists():
        found = (
            "both a plan.json and a board.toml" if plan.exists() else "no plan.json or board.toml"
        )
        raise BatonError(f"{folder} has {found}. A workspace needs one of them.")
    if board.exists():
        return EditBoard(read_board(read_bytes(board), str(board)))
    return EditPlan(read_plan(read_bytes(plan), str(plan)))


def _board_slug(folder: Path) -> str:
    return folder.name if re.fullmatch(r"[a-z0-9-]+", folder.name) else slug_for(folder.name)


def home_for(repo: Repository, folder: Path) -> Home:
    """Where the run of a workspace that has not been started will be kept."""
    source = _source(folder)
    home = Home(
        repo.git_dir, source.plan.root_slug if isinstance(source, EditPlan) else _board_slug(folder)
    )
    if home.database.exists():
        other = home.workspace(stored_run(home))
        if other.resolve() != folder:
            raise BatonError(
                f"The run {home.slug} has its workspace in {other}. Name this one differently."
            )
    return home


def from_workspace(
    repo: Repository, folder: Path, options: Options, *, to_read: bool = False
) -> State:
    """The first state of a workspace's run, carried on from its state.json if it has one.

    With `to_read` it shows that file as it stands, and nothing is written.
    """
    if repo.worktree.is_relative_to(folder):
        raise BatonError(
            f"A workspace needs a folder of its own, such as {repo.worktree}/.orchestrate/NAME."
        )
    source = _source(folder)
    if isinstance(source, EditPlan):
        if not source.plan.tasks and not to_read:
            raise BatonError(
                f"{folder} has a state.json but no plan.json, so it can be read but not run. "
                "Put its plan.json there."
            )
        blank = Plan(
            goal=source.plan.goal,
            root_slug=source.plan.root_slug,
            base_branch=source.plan.base_branch,
        )
        state = begin(repo, folder, blank, "tree", options, planner=False, to_read=to_read)
    else:
        blank = Plan(goal=source.board.goal or folder.name, root_slug=_board_slug(folder))
        state = begin(repo, folder, blank, "board", options, planner=False, to_read=to_read)
    earlier = takeover.earlier_state(folder) if isinstance(source, EditPlan) else None
    if earlier is None or earlier.root_slug != state.run.slug:
        step.apply(state, source, state.now)
        return state
    # The plan is applied without running the rules, which would queue its finished tasks again.
    step.COMMANDS[EditPlan](state, source)
    if to_read:
        takeover.show(repo, state, folder, earlier)
    else:
        takeover.resume(repo, state, folder, earlier)
        step.apply(state, Tick(), state.now)
    return state


def preview_edit(home: Home, state: State) -> None:
    """Apply the user's file as it is now. One that is not valid leaves the last good one.

    For a finished run the error is raised, or "done" would hide that the edit was not run.
    """
    if state.root.planner:
        return
    folder, shape = home.workspace(state.run), state.run.shape
    own, other = ("board.toml", "plan.json") if shape == "board" else ("plan.json", "board.toml")
    if (folder / other).exists() and not (folder / own).exists():
        raise BatonError(f"{home.slug} is a {shape} already. Give the new run another name.")
    finished = state.run.status == "done"
    try:
        if edit := Source(home, state).edit():
            step.apply(state, edit, state.now)
    except BatonError:
        if finished:
            raise


def save(home: Home, state: State) -> None:
    """Store a new run, unless another process has just done so."""
    while not home.database.exists():
        with home.writing() as mine:
            if not mine:
                time.sleep(0.01)
            elif not home.database.exists():
                make_workspace(home.workspace(state.run))
                Mailbox(home).prepare()
                with closing(shared.connect(home.git_dir, write=True)) as db:
                    Roster(home.git_dir, db).enrol(state.run)
                Store.create(home.database, state)


@contextmanager
def alone(repo: Repository) -> Iterator[None]:
    """Only one process at a time may choose a run's name and take it."""
    (repo.git_dir / "baton").mkdir(exist_ok=True)
    with (repo.git_dir / "baton" / "kickoff.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def kickoff(repo: Repository, goal: Goal) -> tuple[Home, bool, list[str]]:
    """The run for this goal, whether it was there already, and what its user should know."""
    with alone(repo):
        if not goal.force and (home := going(repo, goal)):
            return home, True, []
        state, notices = draft(repo, goal)
        home = establish(repo, goal, state)
        with closing(shared.connect(repo.git_dir)) as db:
            goals = Goals(db)
            for entry in () if goal.force else goals.like(goal)[:1]:
                goals.mark(entry.id, "started", slug=home.slug)
                notices.append(f"This goal was in the queue as {entry.id}, and has left it.")
        return home, False, notices


def going(repo: Repository, goal: Goal) -> Home | None:
    """The unfinished run that has this goal."""
    text, stem = goal.text, slug_for(goal.text)
    for home in reversed(unfinished_homes(repo.git_dir)):
        if home.slug.startswith(stem) and origins.load(home).is_like(goal.origin):
            with closing(Store.open(home.database)) as store:
                if store.run().status not in FINISHED and store.load().root.plan.goal == text:
                    return home
    return None


def draft(
    repo: Repository, goal: Goal, *, slug: str | None = None, queued_with: bytes | None = None
) -> tuple[State, list[str]]:
    """The first state of the goal's run, and what its user should know. Nothing is written.

    Raises if the run could not start. `queued_with` is from `run_settings.snapshot`.
    """
    text, options, solo, issue = goal.text, goal.options(), goal.candidates, goal.origin.issue
    stem = slug_for(text)
    slugs = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
    slug = slug or next(each for each in slugs if _is_free(repo, each))
    plan = Plan(
        goal=text,
        root_slug=slug,
        base_branch=goal.ref,
        repo_url=issue.repo_url if issue else None,
        dispatcher=Dispatcher(goal.dispatcher_name) if goal.dispatcher_name else None,
        slack_channel=options.slack_channel,
    )
    folder = repo.worktree / ".orchestrate" / slug
    state = begin(repo, folder, plan, "board" if goal.lines else "tree", options, planner=not solo)
    plan.base_branch = state.run.base_ref
    if solo:
        spec = TaskSpec(_SOLO_TASK, "worker", text, model=options.model, candidates=solo)
        step.apply(state, EditPlan(replace(plan, tasks=[spec])), state.now)
    from baton.lifecycle.preflight import preflight  # `baton run` starts a launcher before this

    notices = preflight(repo, state, queued_with=queued_with)
    if issue and issue.left_out:
        notices.append(
            f"Left out {words.count(issue.left_out, 'comment')} on #{issue.number}. Agents get "
            "only those of people known to have write access, and of a long thread the latest."
        )
    return state, notices


def establish(
    repo: Repository, goal: Goal, state: State, *, queued_with: bytes | None = None
) -> Home:
    """Store a drafted run. The store comes last, so a run that exists is whole."""
    home, plan = Home(repo.git_dir, state.run.slug), state.root.plan
    plan.dispatcher = plan.dispatcher or team.dispatcher(repo, state)
    folder = home.workspace(state.run)
    make_workspace(folder)
    if goal.candidates:
        # From here on it is a plan like one that the user wrote, and may edit.
        replace_file(folder / "plan.json", write_plan(plans.current(state, state.root)))
    if queued_with:
        run_settings.inherit(home, queued_with)
    origins.save(home, goal.origin)
    save(home, state)
    with closing(shared.connect(repo.git_dir)) as db:
        origins.release(repo.git_dir, lambda: [each.goal.origin for each in Goals(db).in_line()])
    return home


def _is_free(repo: Repository, slug: str) -> bool:
    return not (
        Home(repo.git_dir, slug).database.exists()
        or (repo.worktree / ".orchestrate" / slug).exists()
        or refs.under(repo.git, f"refs/heads/baton/{slug}", f"refs/heads/orch/{slug}")
        # An archived run's branch may still be on the remote, where Baton never forces a push.
        or refs.under(repo.git, f"refs/remotes/*/baton/{slug}")
    )

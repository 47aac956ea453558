"""A repository, and the runs in it."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baton.api.reading import reports
from baton.api.run import Run
from baton.errors import BatonError
from baton.lifecycle.repositories import explained, find_repository
from baton.model.goal import Goal
from baton.store.database import Store, stored_run
from baton.store.home import Home
from baton.views.report import Report

if TYPE_CHECKING:
    from baton.api.queue import Queue
    from baton.lifecycle.archiving import Archived
    from baton.views.night import Night


class Project:
    """The git repository that `path` is in. Raises `BatonError` if there is none."""

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        self.repo = find_repository(path)
        #: Agents are told that a goal was given here, if it is below the top.
        self.folder = Path(path).absolute()

    @classmethod
    def at(cls, place: str) -> "Project":
        """The repository at a path or a URL. A URL is cloned into Baton's data folder."""
        if Path(place).exists() or ":" not in place:
            return cls(place)
        from baton.lifecycle.creation import clone

        with explained():
            return cls(clone(place))

    @property
    def path(self) -> Path:
        """The top of the user's working tree."""
        return self.repo.worktree

    def runs(self) -> list[Run]:
        """Every run that has been started here, by name."""
        return [Run(self.repo, home) for home in Home.all(self.repo.git_dir)]

    def unfinished(self) -> list[Run]:
        """The runs that are neither done nor cancelled. It is quick however many are."""
        from baton.store.roster import FINISHED, unfinished_homes

        runs = (Run(self.repo, home) for home in unfinished_homes(self.repo.git_dir))
        return [run for run in runs if run.status() not in FINISHED]

    def reports(self) -> list[Report]:
        """Every run's report, by name."""
        return reports(self.runs())

    def status(self) -> "Night":
        """What needs a person, what runs, what is queued and what has finished, in brief."""
        from baton.api.night import read_night

        return read_night(self.repo)

    @property
    def queue(self) -> "Queue":
        """The goals that wait for a place."""
        from baton.api.queue import Queue

        return Queue(self.repo, self.folder)

    def open(self, workspace: str | os.PathLike[str]) -> Run:
        """The run with this slug or workspace folder. It need not have been started."""
        name = os.fspath(workspace)
        folder = _folder(Path(name))
        homes = {home.slug: home for home in Home.all(self.repo.git_dir)}
        if folder is None:
            for home in homes.values():
                if name == home.slug:
                    return Run(self.repo, home)
            folder = (
                self.path / ".orchestrate" / name if os.sep not in name else Path(name).resolve()
            )
        for home in sorted(homes.values(), key=lambda each: each.slug != folder.name):
            with closing(Store.open(home.database)) as store:
                stored = store.run()
                if home.workspace(stored).resolve() == folder.resolve():
                    return Run(self.repo, home)
                if folder.name.startswith(f"{home.slug}--"):
                    for scope in store.load().scopes.values():
                        if scope.slug == folder.name:
                            return Run(self.repo, home, scope=scope.key)
        if archived := self._archived(name, folder):
            return Run(self.repo, archived)
        if _folder(folder) is None:
            known = f" Runs here: {', '.join(homes)}." if homes else ""
            raise BatonError(
                f"{name} is not a run, or a folder with a plan.json or board.toml.{known}"
            )
        from baton.lifecycle.creation import home_for

        return Run(self.repo, home_for(self.repo, folder), unstarted=folder)

    def _archived(self, name: str, folder: Path) -> Home | None:
        """The latest archived run with this name or workspace, unless a new plan is there now."""
        from baton.store import archive

        sources = [path for name in ("plan.json", "board.toml") if (path := folder / name).exists()]
        for home in archive.homes(self.repo.git_dir):
            if home.slug != name and home.workspace(stored_run(home)).resolve() != folder.resolve():
                continue
            at, stays = home.archive_note.stat().st_mtime_ns, archive.note_of(home).source_stays
            return home if all(stays and s.stat().st_mtime_ns <= at for s in sources) else None
        return None

    def kickoff(self, goal: str | Goal = "", **options: Any) -> Run:
        """Start a root planner on `goal` under a background engine, and return at once.

        The options are the fields of `Goal`. An unfinished run with the same goal is adopted
        instead (`Run.adopted`), unless `force`.
        """
        from baton.background import engine_restarter
        from baton.lifecycle import creation, requesting

        with explained():
            goal = requesting.requested(self.repo, self.folder, goal, options)
            home, adopted, notices = creation.kickoff(self.repo, goal)
            run = Run(self.repo, home)
            run.adopted, run.notices = adopted, notices
            if adopted:
                run.prepare(pull_request=goal.pull_request, slack_channel=goal.slack_channel)
                if goal.agent or goal.model or goal.ref:
                    kept = "It keeps its own agent, model and base; --force starts another."
                    run.notices = [f"Adopted {run.slug}. {kept}", *run.notices]
            engine_restarter.start(home)
        return run

    def watch(
        self,
        label: str,
        *,
        once: bool = False,
        wait: bool = False,
        interval: float = 60,
        tell: Callable[[str], None] = print,
        **options: Any,
    ) -> int:
        """Queue each open issue with this label for a pull request, and ask its questions there.

        It goes on for ever, or for one pass, or with `wait` until no issue is queued or running.
        The options are those of `kickoff`, and `tell` gets the news. Returns an exit code: 2 if the
        last pass had trouble, else with `wait` 1 if a run needs a person, else 0.
        """
        from baton.api.watching import IssueWatch

        if once and wait:
            raise BatonError("Choose --once or --wait.")
        with explained():
            watch = IssueWatch(self.repo, label, tell, options)
            return watch.run(interval=interval, once=once, wait=wait)

    def archive_merged(self) -> "list[Archived]":
        """Archive every run that has ended and whose whole result is in its base."""
        from baton.views import result

        ended, chosen = {}, []
        for run in self.runs():
            if run.home.is_archived():
                chosen.append(run)
            elif run.status() in ("done", "cancelled"):
                with run.loaded() as (state, _):
                    ended[run] = result.stored(state)
        found = result.locate(self.repo, list(ended.values()))
        chosen += [run for run, now in zip(ended, found, strict=True) if now.state == "merged"]
        archived, failures = [], []
        for run in chosen:
            try:
                archived.append(run.archive())
            except BatonError as error:
                failures.append(f"{run.slug} was not archived: {error}")
        if failures:
            raise BatonError("\n".join([*failures, *(f"{a.run} was archived." for a in archived)]))
        return archived

    def resume(self) -> list[Run]:
        """Restart the unfinished runs, the queue and listening for reviews, as after a reboot."""
        from baton.background.engine_restarter import start_listener
        from baton.store.roster import FINISHED, unfinished_homes

        resumed, failures = [], []
        for home in unfinished_homes(self.repo.git_dir):
            run = Run(self.repo, home)
            try:
                if run.status() not in FINISHED and run.start():
                    resumed.append(run)
            except BatonError as error:
                failures.append(f"{run.slug} could not be resumed: {error}")
        self.queue.retry()
        git_dir, going = self.repo.git_dir, {run.slug for run in resumed}
        listened = start_listener(git_dir, Home.all(git_dir))
        resumed += [Run(self.repo, home) for home in listened if home.slug not in going]
        if failures:
            raise BatonError(
                "\n".join([*failures, *(f"{run.slug} was resumed." for run in resumed)])
            )
        return resumed


def open_run(workspace: str | os.PathLike[str]) -> Run:
    """The run at a workspace path, in whichever repository that is, or with a slug in this one."""
    inside = os.environ.get("BATON_WORKSPACE")
    # In an agent's checkout, a slug or a relative path stands for the run that the agent is in.
    if inside and Path(workspace).name.partition("--")[0] == Path(inside).name.partition("--")[0]:
        if Path(inside).parent.name == ".baton-relay":
            from baton.api.relayed_run import RelayedRun

            return RelayedRun(Path(inside))
        workspace = Path(inside).with_name(Path(workspace).name)
    folder = _folder(Path(workspace))
    try:
        project = Project(folder or ".")
    except BatonError:
        project = Project(".")
    try:
        return project.open(workspace)
    except BatonError:
        from baton.git.clone import source_of

        # In a claimed checkout, a slug stands for a run of the repository that it came from.
        source = source_of(project.repo.git_dir)
        homes = Home.all(source) if source else []
        if not (home := next((each for each in homes if each.slug == workspace), None)):
            raise
    return Project(home.worktree(stored_run(home))).open(workspace)


def _folder(path: Path) -> Path | None:
    """The workspace that a path names, if it names one or a file in one."""
    folder = path.parent if path.is_file() else path
    marks = ("plan.json", "board.toml", "state.json")
    named = path.is_dir() or path.name in marks
    return folder.resolve() if named and any((folder / each).is_file() for each in marks) else None

"""Driving and steering a run."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from baton.api.reviewing import RunReviser
from baton.errors import BatonError
from baton.git.command import GitError
from baton.lifecycle import driving
from baton.model import events
from baton.model.plan import TaskSpec
from baton.model.run import Options
from baton.model.state import State
from baton.views.report import Report, TaskReport

if TYPE_CHECKING:
    from baton.lifecycle.archiving import Archived
    from baton.lifecycle.cleaning import Cleaned
    from baton.model.config import Config


class Run(RunReviser):
    """One run. Get it from `Project.kickoff`, `Project.open` or `Project.runs`.

    Every control works whether or not an engine is running, and raises `BatonError` if it is
    refused. Those that give the run something to do start an engine in the background.
    """

    #: Whether `kickoff` found this run already going.
    adopted = False
    #: What the user should be told of the settings and the set-up, after a call that read them.
    notices: Sequence[str] = ()
    _prepared = False

    def prepare(
        self,
        *,
        pull_request: bool = False,
        slack_channel: str | None = None,
        reload_config: bool = False,
    ) -> None:
        """Check that the run can start, store it if it is new, and fill in `notices`.

        With `reload_config`, baton.toml is taken as it is, even if it is missing or another
        branch's.
        """
        from baton.lifecycle import creation
        from baton.lifecycle.preflight import preflight

        self.home.refuse_if_archived()
        try:
            if self._unstarted and not self.started:
                state = creation.from_workspace(self.repo, self._unstarted, Options())
            else:
                with self.loaded() as (state, _):
                    creation.preview_edit(self.home, state)
            run, before = state.run, state.run.options
            run.options = replace(
                before,
                pull_request=pull_request or before.pull_request,
                slack_channel=slack_channel or before.slack_channel,
            )
            self.notices = preflight(self.repo, state, reload_config=reload_config)
        except GitError as error:
            raise BatonError(str(error)) from None
        if not self.started:
            creation.save(self.home, state)
        elif run.options != before or self.home.is_live():
            driving.send(self.home, events.Configure(run.config, run.options, run.agents))
        self._prepared = True

    def drive(self, *, max_seconds: float | None = None, until_all_done: bool = False) -> Report:
        """Be the run's engine, in this thread, until nothing can move. Follow it if it has one.

        A plan with no planner returns at the first new task that needs a decision, unless
        `until_all_done`. On an early return the status is still "running", and agents go on.
        """
        if not self._prepared:
            self.prepare()
        for mend in self._mends():
            # An edit to the plan, which is taken first, may have set the task going already.
            with suppress(BatonError):
                self.send(mend)
        until = self._until(max_seconds, first_decision=not until_all_done)
        if not driving.drive(self.home, until):
            driving.follow(self.home, until)
        return self.report()

    def start(self) -> bool:
        """Drive the run in the background. Returns False if it has an engine already."""
        if self.home.is_live():
            return False
        if not self._prepared:
            self.prepare()
        return self._start_engine()

    def _start_engine(self) -> bool:
        from baton.background import engine_restarter

        if not (self._prepared or self.home.is_live()):
            self._settings()  # The engine reads them too, but it cannot tell the user.
        return engine_restarter.start(self.home)

    def _settings(self) -> "Config":
        from baton.lifecycle import run_settings

        with self.loaded() as (state, _):
            config, self.notices = run_settings.in_force(self.home, state)
        return config

    def wait(self, *, max_seconds: float | None = None) -> Report:
        """Block until nothing can move without a person. Takes over if the engine goes away."""
        driving.follow(self.home, self._until(max_seconds, first_decision=False))
        return self.report()

    def wait_for(self, task: str) -> TaskReport:
        """Block until one task has ended or needs a decision, or nothing can move."""
        key = self._key(task)
        driving.follow(
            self.home, lambda state: bool(state.tasks[key].ended or state.tasks[key].stuck)
        )
        return self.task(key)

    def _until(self, seconds: float | None, *, first_decision: bool) -> Callable[[State], bool]:
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        with self.loaded() as (state, _):
            known = {question.id for question in state.inbox.values()}
            watch = first_decision and state.run.shape == "tree" and not state.root.planner

        def until(state: State) -> bool:
            asked = (q for q in state.inbox.values() if q.kind == "decision" and q.id not in known)
            return time.monotonic() >= deadline or (watch and any(asked))

        return until

    def send(self, command: events.Command, *, resume: bool = False) -> None:
        """Have one of `baton.model.events`' commands applied. The methods below are built on it."""
        if not self.started:
            from baton.rules import step

            # The command is tried on a copy first, so that a refusal leaves the run unstarted.
            with self.loaded() as (state, _):
                step.COMMANDS[type(command)](state, command)
            self.prepare()
        driving.send(self.home, command)
        if resume and self.status() == "running":
            self._start_engine()

    def _key(self, task: str) -> str:
        return self.task(task).key

    def answer(self, question: str, text: str) -> str:
        """Answer a question from the inbox. baton.toml is read again first, so mend it before.

        Returns a sentence on what follows, such as the limit as it was understood.
        """
        from baton.engine import settings

        question = f"q{question}" if question.isdigit() else question
        asked = next((each for each in self.inbox() if each.id == question), None)
        if asked and asked.kind in ("limit", "agent", "pause", "setup"):
            with self.loaded() as (state, _):
                worktree, options = self.home.worktree(state.run), state.run.options
            now = settings.configure(worktree, options, config=self._settings())
            self.send(events.Configure(now.config, now.options, now.agents, fresh=False))
            if all(each.id != question for each in self.inbox()):
                self.start()
                return f"baton.toml has settled {question}, so the answer was not needed."
        said = self.consequence(command := events.Answer(question, text))
        self.send(command, resume=True)
        return said

    def consequence(self, command: events.Command) -> str:
        """What a command would do now, in a sentence or two. It changes nothing."""
        from baton.views import consequences

        with self.loaded() as (state, _):
            return consequences.of(state, command)

    def warning(self, command: events.Command) -> str:
        """As `consequence`, but empty unless the command reaches beyond what it names."""
        from baton.views import consequences

        with self.loaded() as (state, _):
            return consequences.warning(state, command)

    def spawn(self, spec: TaskSpec) -> None:
        """Add a task outside the plan."""
        import msgspec

        from baton.engine import settings
        from baton.formats.plan import read_task

        spec = read_task(msgspec.json.encode(spec), "The task")
        if ref := spec.starting_ref:
            report = self.report()
            coming = (report.branch, *(task.branch for task in report.tasks))
            if ref not in coming and not self.repo.git.resolve(ref):
                raise BatonError(f"The starting ref {ref} is not a branch, tag or commit here.")
        if spec.agent:
            settings.configure(
                self.repo.worktree, Options(agent=spec.agent), config=self._settings()
            )
        self.send(events.Spawn(spec, self.scope), resume=True)

    def respawn(self, task: str, *, cascade: bool = False, source: str = "local-cli") -> None:
        """Try a stuck or cancelled task again. `cascade` brings back its cancelled dependents."""
        self.send(events.Respawn(self._key(task), cascade, source), resume=True)

    def accept(self, task: str) -> None:
        """Overrule the gates that refuse the task's present commit, on the record."""
        self.send(events.Accept(self._key(task)), resume=True)

    def cancel(self, task: str) -> list[TaskReport]:
        """Stop one task, and wait until it has. Its work stays on its branch."""
        return self.kill(task, cascade=False)

    def kill(self, task: str | None = None, *, cascade: bool = True) -> list[TaskReport]:
        """Stop a task and all that depend on it, or the whole run. Returns what was stopped."""
        keys = [self._key(task)] if task else [self.scope] if self.scope else None
        before = {each.key for each in self.report().tasks if each.phase == "cancelled"}
        self.send(events.Cancel(keys, cascade))
        self._await_stops()
        return [t for t in self.report().tasks if t.phase == "cancelled" and t.key not in before]

    def _await_stops(self) -> None:
        deadline = time.monotonic() + 60
        for changed in self.changes():
            if changed:
                with self.loaded() as (state, _):
                    if not any(map(state.is_abandoned, state.outbox.values())):
                        return
            if time.monotonic() > deadline or not self.home.is_live():
                return

    def nudge(self, task: str, text: str) -> None:
        """Give a task's agent a message at its next turn, taking one more turn if need be."""
        name = task if task in self.report().lines else self._key(task)
        self.send(events.Nudge(name, text), resume=self.status() != "running")

    def raise_andon(self, reason: str, *, sender: str = "operator") -> None:
        """Start no more turns anywhere in the run. Those in flight go on."""
        if not reason.strip():
            raise BatonError(
                "Give a reason, so that whoever clears the Andon knows what to look at."
            )
        self.send(events.SetAndon(True, reason, sender))

    def clear_andon(self, note: str = "", *, sender: str = "operator") -> bool:
        """Let turns start again. Returns whether the Andon was raised."""
        with self.loaded() as (state, _):
            was_raised = state.run.raised_andon is not None
        self.send(events.SetAndon(False, note, sender))
        return was_raised

    def steer(
        self, line: str, action: Literal["pause", "resume", "stop", "goto"], node: str | None = None
    ) -> str:
        """Pause a line after its present round, resume it, close it, or move it to `node`.

        Returns a sentence on what follows.
        """
        said = self.consequence(command := events.SteerLine(line, action, node))
        # Closing a line may free those that wait for it.
        frees = action == "stop" and self.status() != "running"
        self.send(command, resume=frees or action in ("resume", "goto"))
        self._await_stops()
        return said

    def sync(self) -> str | None:
        """Queue the base branch's new commits to land. Returns their task, if there are any."""
        from baton.engine.base import sync_command
        from baton.git.merge import Ancestry

        self.home.refuse_if_archived()
        with self.loaded() as (state, _):
            command = sync_command(Ancestry(self.repo, self.home.private_refs), state)
        if command is None:
            return None
        self.send(command, resume=True)
        with self.loaded() as (state, _):
            syncs = (task for task in reversed(state.tasks.values()) if task.syncs)
            return next(task.key for task in syncs if task.work.start == command.commit)

    def clean(self) -> "Cleaned":
        """Remove idle checkouts and, once the run is done, the task branches that have landed."""
        from baton.lifecycle.cleaning import Cleaned, clean

        return clean(self.home, self.repo) if self.started else Cleaned(self.slug)

    def archive(self) -> "Archived":
        """Retire the run, with its checkouts, logs and branches. Then it can only be read.

        Work that is not merged is kept on the refs that the answer names.
        """
        from pathlib import Path

        from baton.lifecycle.archiving import archive
        from baton.lifecycle.repositories import explained
        from baton.store.home import Home

        if self.scope:
            raise BatonError(f"That is a subplanner's workspace. Archive its run, {self.slug}.")
        with explained():
            archived = archive(self.home, self.repo)
        self.home = Home(self.home.git_dir, self.slug, Path(archived.folder))
        return archived

"""The run's state on a side branch, laid out as its workspaces are, for other clones to read."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from hashlib import sha256

from msgspec import Struct

from baton.formats.plan import write_plan
from baton.formats.state import AttentionEntry, timestamp, write_state
from baton.git import refs, remotes
from baton.git.command import GitError
from baton.git.repository import Repository
from baton.model.records import Attention, TurnRecord
from baton.model.state import State
from baton.rules import plans
from baton.secrets import redact
from baton.store.database import Store
from baton.store.home import Home
from baton.store.ledger import Ledger
from baton.team.reader import Reader
from baton.team.watcher import Watcher
from baton.views import handoffs, state_file
from baton.views.workspace import one_line

_EVERY = 15.0
# Snapshots may take this share of the processor, however large the run.
_SHARE = 0.01
_ATTENTION_KEPT = 1000


def branch_of(slug: str) -> str:
    return f"baton-state/{slug}"


class _Taken(Struct):
    commit: str | None = None
    digest: str = ""
    # The sequence number of the last record whose handoff is in `commit`.
    horizon: int = 0
    pushed: str | None = None
    # The kinds of trouble that attention.log has been told of, and that have not passed.
    told: set[str] = set()


class StateBranch:
    def __init__(self, home: Home, repo: Repository) -> None:
        self._repo, self.name = repo, branch_of(home.slug)
        self.ledger = Ledger(home.path / "snapshots.json", _Taken)

    def take(self, state: State, store: Store, horizon: int) -> bool:
        """Commit what has changed. False if the user has the branch checked out, so it stays put.

        `state` knows of every record up to the sequence number `horizon`.
        """
        taken, git = self.ledger.data, self._repo.git
        now = refs.look(git, self.name)
        if now.checked_out:
            return False
        ours = now.commit == taken.commit
        recorded = store.records(TurnRecord, after=taken.horizon if ours else 0)
        turns = [turn for seq, turn in recorded if seq <= horizon]
        files = dict(_views(state, store))
        digest = sha256(b"".join(files.values())).hexdigest()
        if ours and digest == taken.digest and not turns:
            return True
        for turn in turns:
            files.update(_handoff(state, turn))
        parent = now.commit or self._fetched()
        script = self._script(f"{state.run.slug}: {state.run.status}", parent, files)
        taken.commit = git("fast-import", "--quiet", "--done", stdin=script)
        taken.digest, taken.horizon = digest, horizon
        self.ledger.save()
        return True

    def _fetched(self) -> str | None:
        """The commit that an earlier run of this name pushed, which ours must descend from."""
        found = refs.under(self._repo.git, f"refs/remotes/*/{self.name}")
        return found.get(f"refs/remotes/origin/{self.name}") or next(iter(found.values()), None)

    def _script(self, message: str, parent: str | None, files: dict[str, bytes]) -> str:
        """One `git fast-import` writes any number of files, and moves the branch only forward."""

        def data(content: bytes) -> str:
            return f"data {len(content)}\n{os.fsdecode(content)}"

        name, email = (self._repo.git.extra[f"GIT_COMMITTER_{key}"] for key in ("NAME", "EMAIL"))
        lines = [
            f"commit refs/heads/{self.name}",
            "mark :1",
            f"committer {name} <{email}> {int(time.time())} +0000",
            data(f"{message} [skip ci]\n".encode()),
            *([f"from {parent}"] if parent else []),
        ]
        for path, content in files.items():
            lines += [f"M 100644 inline {path}", data(redact(content.decode()).encode())]
        return "\n".join([*lines, "", "get-mark :1", "done", ""])

    def push(self) -> None:
        taken = self.ledger.data
        if taken.commit and taken.commit != taken.pushed:
            if (name := remotes.default(self._repo)) is None:
                raise GitError("this repository has no remote named origin")
            remotes.push(self._repo, name, taken.commit, self.name)
            taken.pushed = taken.commit


def _views(state: State, store: Store) -> Iterator[tuple[str, bytes]]:
    attention = defaultdict(list)
    for _, record in store.records(Attention):
        task = state.tasks.get(record.task or "")
        for key in {"", (task and task.scope) or ""}:
            attention[key].append(record)
    for scope in state.scopes.values():
        folder, newest = f".orchestrate/{scope.slug}", attention[scope.key][-_ATTENTION_KEPT:]
        entries = [AttentionEntry(timestamp(each.at), one_line(each.message)) for each in newest]
        yield f"{folder}/state.json", write_state(state_file.of_scope(state, scope, entries))
        if scope.key or state.run.shape == "tree":
            yield f"{folder}/plan.json", write_plan(plans.current(state, scope))


def _handoff(state: State, turn: TurnRecord) -> Iterator[tuple[str, bytes]]:
    task = state.tasks[turn.task or ""]
    name, failed = state_file.handoff_name(state, task), turn.outcome.failure is not None
    if name and turn.id == (
        task.attempt.turn_id if name.endswith("-failure.md") and failed else task.reply.turn_id
    ):
        text = handoffs.failure_report(task, turn) if failed else turn.outcome.message
        content = handoffs.header(task, state.agent_id(task), turn) + text
        yield f".orchestrate/{state.scope_of(task).slug}/handoffs/{name}", content.encode()


class Snapshots(Watcher):
    name = "The state branch"
    patience = 30.0

    def __init__(self, home: Home, repo: Repository, live: State) -> None:
        super().__init__(home, repo, live)
        # A short run needs only its final snapshot, unless another clone is reading them.
        self.delay = 2.0 if live.root.plan.sync_state_to_git else _EVERY
        self._branch = StateBranch(home, repo)
        # The store's revision and last record, as the branch shows them.
        self._shown: tuple[int | None, int] | None = None
        self._refused = False

    def busy(self) -> bool:
        # A local snapshot has nothing to tell the engine, so `close` is soon enough for it.
        return bool(self.live.root.plan.sync_state_to_git) and super().busy()

    def look(self, reader: Reader) -> float:
        began, horizon = time.thread_time(), reader.store.last_sequence()
        state = reader.state(now=True)
        wanted = state.root.plan.sync_state_to_git
        if wanted is False:
            return _EVERY
        step = "written"
        try:
            seen = reader.revision, horizon
            if seen != self._shown and self._branch.take(state, reader.store, horizon):
                self._shown = seen
            step = "pushed"
            if wanted and not (self._refused and self.closing.is_set()):
                self._branch.push()
                self._refused = False
                self._branch.ledger.data.told.clear()
        except GitError as error:
            self._refused = True
            if step not in (told := self._branch.ledger.data.told):
                told.add(step)
                self.remark(f"{self._branch.name} could not be {step}; the run goes on. {error}")
        self._branch.ledger.save()
        return max(_EVERY, (time.thread_time() - began) / _SHARE)

    def finish(self, reader: Reader) -> None:
        self.look(reader)


def take_snapshot(home: Home, repo: Repository, state: State) -> None:
    """Record what a command has changed while no engine ran."""
    if state.root.plan.sync_state_to_git is not False:
        # The next engine meets the same error, and reports it.
        with suppress(GitError), closing(Store.open(home.database)) as store:
            StateBranch(home, repo).take(state, store, store.last_sequence())

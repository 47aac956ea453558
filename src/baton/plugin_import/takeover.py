"""Carrying on from a state.json that Baton has no store for, such as one of the plugin's."""

import re
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from baton.engine import changes, settings
from baton.engine.source import read_bytes
from baton.formats.handoff import branch_name, read_handoff
from baton.formats.state import StateFile, TaskRow, read_state
from baton.git import messages, refs
from baton.git.inspection import inspect
from baton.git.landing import Lander
from baton.git.merge import Ancestry
from baton.git.repository import Repository
from baton.git.workspaces import without_workspaces
from baton.model.agent import Outcome
from baton.model.plan import TaskSpec
from baton.model.records import Attention, TurnRecord
from baton.model.replies import Handoff
from baton.model.run import Andon
from baton.model.state import State
from baton.model.task import Imported, Phase, Reply, Stuck, Task, Trial, VerifierPart
from baton.rules import planners, tasks
from baton.rules.faults import listing
from baton.store.home import Home

_HEADER = re.compile(r"\A\ufeff?<!-- orchestrate .*?-->\s*", re.DOTALL)
_AS_REPORTED: dict[str, Phase] = {
    "pending": "pending",
    "running": "running",
    "handed-off": "done",
    "error": "stuck",
    "cancelled": "cancelled",
    "pruned": "dropped",
}


def earlier_state(folder: Path) -> StateFile | None:
    path = folder / "state.json"
    return read_state(read_bytes(path), str(path)) if path.is_file() else None


def _time(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except ValueError:
        return None


def _adopt(state: State, folder: Path, earlier: StateFile, rows: list[TaskRow]) -> None:
    """Give each row a task, with what the earlier tool knew of it."""
    for entry in earlier.attention:
        state.records.append(Attention(at=_time(entry.at) or state.now, message=entry.message))
    andon = earlier.andon
    if andon and andon.raised_at and not andon.cleared:
        at = _time(andon.raised_at) or state.now
        state.run.andon = Andon(andon.reason or "", andon.raised_by or "operator", at)
    known = {*state.tasks, *(row.name for row in rows)}
    for row in rows:
        if row.name not in state.tasks:
            needs = [name for name in row.depends_on if name in known and name != row.name]
            goal = f"Finish the work of {row.name}, which is on {row.branch}."
            spec = TaskSpec(row.name, row.type, goal, depends_on=needs)
            tasks.add(state, state.root, spec).ad_hoc = True
        task = state.tasks[row.name]
        task.slack_ts, task.pr_number = row.slack_ts or task.slack_ts, row.pr_number
        if row.status == "handed-off":
            _recall(state, folder, task, row)


def _recall(state: State, folder: Path, task: Task, row: TaskRow) -> None:
    """Make the row's last attempt a turn, so that dependents and `handoff` get its message."""
    task.imported = Imported(row.agent_id)
    task.turns, task.attempt.number = 1, row.attempts or 1
    task.started_at = _time(row.started_at)
    # The id names a folder.
    usable = re.fullmatch(r"[\w-]{1,100}", row.run_id or "")
    task.attempt.turn_id = row.run_id if usable else f"earlier-{task.number}"
    path = (folder / (row.handoff_path or f"handoffs/{row.name}.md")).resolve()
    if path.is_file() and path.is_relative_to(folder.resolve()):
        message = _HEADER.sub("", read_bytes(path).decode(errors="replace"))
        task.attempt.reply = Reply(task.attempt.turn_id, read_handoff(message))
        turn = TurnRecord(
            at=_time(row.finished_at) or state.now,
            task=task.key,
            id=task.attempt.turn_id or "",
            turn=1,
            role=task.role,
            agent="orchestrate",
            started_at=task.started_at or state.now,
            outcome=Outcome(message),
        )
        state.records.append(turn)
    if isinstance(task.part, VerifierPart):
        task.part.verdict = row.verification
    else:
        task.reply.handoff = replace(task.reply.handoff or Handoff(), verification=row.verification)


def _commit_of(repo: Repository, task: Task, row: TaskRow) -> str | None:
    """A field with prose in it may name no branch, and then the usual name is worth a look."""
    named = branch_name(row.branch)
    commits = (repo.git.resolve(name) for name in (named, task.branch) if name)
    return next(filter(None, commits), None)


def show(repo: Repository, state: State, folder: Path, earlier: StateFile) -> None:
    """Make `state` say what the file says, for the commands that only look."""
    _adopt(state, folder, earlier, earlier.tasks)
    for task in state.tasks.values():
        task.imported = replace(task.imported or Imported(), standing="has not started")
    for row in earlier.tasks:
        task = state.tasks[row.name]
        if row.status == "pending":
            continue
        tasks.import_at(state, task, _AS_REPORTED[row.status])
        task.stuck = Stuck("failure", row.note or "", "running") if row.status == "error" else None
        task.imported = Imported(row.agent_id, row.note or row.status.replace("-", " "))
        task.turns = 1
        task.started_at, task.finished_at = _time(row.started_at), _time(row.finished_at)
        if row.type != "verifier":
            task.work.commit = _commit_of(repo, task, row)
        task.branch = branch_name(row.branch) or task.branch


def resume(repo: Repository, state: State, folder: Path, earlier: StateFile) -> None:
    """Land what was handed off, leave what was stopped, and start the rest afresh."""
    rows = [row for row in earlier.tasks if row.name in state.tasks or row.status == "handed-off"]
    _adopt(state, folder, earlier, rows)
    # The earlier run's branches become this one's, and what they hold now is kept.
    home = Home(repo.git_dir, state.run.slug)
    taken = refs.under(repo.git, f"refs/heads/orch/{home.slug}", f"refs/heads/{state.root.branch}")
    refs.update(repo.git, *(refs.keep(home.private_refs, commit) for commit in {*taken.values()}))
    state.attention(f"taken over from the state.json in {state.run.workspace}")
    for row in sorted(earlier.tasks, key=lambda each: each.type == "verifier"):
        task = state.tasks.get(row.name)
        if row.status == "running":
            state.attention(f"{row.name} was running as {row.agent_id}, which Baton cannot follow")
        if task is None:
            continue
        if row.status in ("cancelled", "pruned"):
            task.dismissed = True
            tasks.stop(state, task, "drop", row.note or f"{row.status} earlier")
        elif row.status == "handed-off" and row.type != "verifier":
            _land(repo, state, task, row)
        elif row.status == "handed-off" and task.spec.verifies:
            task.as_verifier.subject = state.target(task).commit
            tasks.import_at(state, task, "judged")
        elif row.status == "handed-off":
            tasks.import_at(state, task, "done")


def _land(repo: Repository, state: State, task: Task, row: TaskRow) -> None:
    commit, tip = _commit_of(repo, task, row), state.root.tip
    fork = commit and repo.git.merge_base(commit, tip)
    if not commit or not fork:
        branch = branch_name(row.branch) or task.branch
        tasks.stick(
            state, task, "branch", f"It was handed off, but its branch {branch} is not here."
        )
        return
    task.work.commit = commit = without_workspaces(repo, commit, tip)
    private = Home(repo.git_dir, state.run.slug).private_refs
    refs.update(repo.git, f"update {private}/pins/{commit} {commit}")
    task.work.start = task.work.contains = fork
    if task.plans:
        planners.open_scope(state, task, commit)
        state.scopes[task.leads].publish = False
    change = changes.change_of(state, task, commit, messages.recent_subjects(repo.git, tip))
    head, _, given = Lander(Ancestry(repo, private)).add(fork, change)
    refs.update(repo.git, f"update {private}/pins/task-{task.number} {head.id}")
    task.gating.trial = Trial(fork, head.id, head.tree)
    confidential = changes.confidential_for(repo, settings.read(repo.worktree))
    findings = inspect(repo.git, given, head.id, head.message, confidential).findings
    status = task.reply.handoff.status if task.reply.handoff else None
    if commit == fork:
        tasks.import_at(state, task, "done")
    elif findings:
        tasks.stick(state, task, "content", listing("It adds a secret or a huge file:", findings))
    elif status in ("partial", "blocked"):
        tasks.stick(state, task, "status", f"It handed off as {status}.")
    elif row.verification == "verifier-failed":
        tasks.stick(state, task, "verifier", "Its verifier found that it does not meet its goal.")
    else:
        # The earlier gates were not its terms. Verifiers yet to run, and the landing check, apply.
        tasks.import_at(state, task, "verifying")

"""state.json for one plan, as the plugin would have written it."""

from baton.formats.state import AndonRow, AttentionEntry, StateFile, TaskRow, timestamp
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import Task, WorkerPart
from baton.views.assurance import verification
from baton.views.report import status_of, why

_RESULTS = {"handed-off": "finished", "error": "error", "cancelled": "cancelled"}


def _time(at: float | None) -> str | None:
    return None if at is None else timestamp(at)


def handoff_name(state: State, task: Task) -> str | None:
    """The file under handoffs/ that says how the task's last turn ended."""
    if task.stuck and task.stuck.reason in ("failure", "handoff"):
        suffix = "failure" if task.stuck.reason == "failure" else "finished-no-handoff"
        return f"{task.spec.name}-{suffix}.md"
    winner = state.tasks.get(task.part.winner or "") if isinstance(task.part, WorkerPart) else None
    if winner and winner.reply == task.reply:
        task = winner
    return f"{task.spec.name}.md" if task.reply.turn_id else None


def _row(state: State, scope: Scope, task: Task) -> TaskRow:
    status, handoff = status_of(task), handoff_name(state, task)
    plain = task.phase == "done" and not (task.gating.no_change or task.overruled)
    replied = task.stuck and task.stuck.reason not in ("failure", "error", "dependency")
    return TaskRow(
        name=task.spec.name,
        type=task.spec.type,
        branch=task.branch,
        starting_ref=task.spec.starting_ref or task.work.start or scope.branch,
        depends_on=task.spec.needs,
        agent_id=state.agent_id(task) if task.turns else None,
        run_id=task.attempt.turn_id,
        parent_agent_id=scope.plan.self_agent_id,
        status=status,
        result_status="finished" if replied else _RESULTS.get(status),
        handoff_path=f"handoffs/{handoff}" if handoff else None,
        started_at=_time(task.started_at),
        finished_at=_time(task.finished_at),
        last_update=_time(task.updated_at),
        note=task.remark if plain or (task.remark and not task.stuck) else why(state, task),
        slack_ts=task.slack_ts,
        pr_number=task.pr_number,
        failure_mode=task.attempt.failure,
        verification=verification(state, task),
        attempts=task.attempt.number,
        ad_hoc=task.ad_hoc or None,
    )


def of_scope(state: State, scope: Scope, attention: list[AttentionEntry]) -> StateFile:
    rows = [_row(state, scope, state.tasks[key]) for key in state.members[scope.key]]
    file = StateFile(scope.slug, rows, attention)
    if andon := state.run.andon:
        file.andon = AndonRow(
            last_checked_at=timestamp(state.now),
            raised_at=timestamp(andon.raised_at),
            raised_by=andon.raised_by,
            reason=andon.reason,
            cleared=andon.cleared_at is not None,
            cleared_at=_time(andon.cleared_at),
            cleared_by=andon.cleared_by,
            clear_note=andon.clear_note,
        )
    return file

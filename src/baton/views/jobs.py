"""Correcting a report by what the store cannot know: where a job runs, and if it still does.

The store says "running" until an engine hears otherwise, which after a reboot may be days later.
"""

from baton.model.effects import Turn
from baton.model.state import State
from baton.rules import holds
from baton.runners.folder import JobFolder
from baton.store.home import Home
from baton.views.report import Report, TaskReport
from baton.views.states import GROUPS


def correct(home: Home, state: State, report: Report, *, driven: bool) -> None:
    if state.run.config.temporal:
        _locate(home, state, report.tasks)
    if not driven and report.status == "running":
        _without_engine(home, state, report)


def _locate(home: Home, state: State, tasks: list[TaskReport]) -> None:
    """Add where each remote attempt runs, or that no host is listening."""
    for task in tasks:
        stored = state.tasks[task.key]
        # Without a job of its own, it waits on its branch's: the base check, or a landing.
        shared = stored.phase == "landing" or (
            stored.phase == "queued" and not holds.base_is_known(state)
        )
        effect = state.scope_of(stored).effect if shared else stored.effect
        note = JobFolder(home.jobs, effect).whereabouts if effect else None
        if note and note.exists() and (where := note.read_text().strip()):
            task.why = f"{task.why}, {where}"
            if task.phase == "running":
                task.host = where.removeprefix("on ") if where.startswith("on ") else None


def _without_engine(home: Home, state: State, report: Report) -> None:
    """Nothing moves now but the jobs that have outlived their engine."""
    last_seen = state.run.created_at
    for task in report.tasks:
        stored = state.tasks[task.key]
        task_without_engine(home, state, task)
        last_seen = max(last_seen, task.halted_at or stored.updated_at)
        report.uncounted_turns += task.uncounted_turns - stored.uncounted
    report.state = "interrupted"
    if not any(GROUPS[task.state] == "moving" for task in report.tasks):
        report.halt(last_seen)

    tasks = {task.key: task for task in report.tasks}
    for line in report.lines.values():
        if (own := tasks.get(line.task or "")) and GROUPS[line.state] == "moving":
            within = (t for key, t in tasks.items() if f"{key}/".startswith(f"{own.key}/"))
            if not any(GROUPS[each.state] == "moving" for each in within):
                line.state, line.why = "interrupted", own.why


def task_without_engine(home: Home, state: State, task: TaskReport) -> None:
    stored = state.tasks[task.key]
    if task.why == "waits for a slot":
        task.why = "waits for `baton resume`"
    is_alive = stored.effect and JobFolder(home.jobs, stored.effect).is_running()
    if GROUPS[task.state] != "moving" or is_alive:
        return
    task.state, task.halted_at = "interrupted", stored.updated_at
    task.why = "its gates wait for `baton resume`"
    if isinstance(turn := state.outbox.get(stored.effect or ""), Turn):
        job = JobFolder(home.jobs, turn.id)
        signs = [each for each in (job.started, job.transcript, job.reply) if each.exists()]
        task.halted_at = max([turn.at, *(each.stat().st_mtime for each in signs)])
        if job.result():
            fate = "has ended"
        elif job.whereabouts.exists():
            fate = "is out of sight, on another machine"
        else:
            fate = "was lost" if signs else "has not begun"
        task.uncounted_turns += fate != "has not begun"
        task.why = f"turn {stored.turns} {fate}; `baton resume` takes it up"

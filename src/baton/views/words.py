"""Reports in words: the same sentences for the terminal, a pull request and a notification."""

import shlex
import time
from collections import Counter

from baton.rules.inbox import gist
from baton.rules.phrases import duration as duration
from baton.views.report import LineReport, QuestionReport, Report, TaskReport

_LISTED = 50
_WAYS_LISTED = 5


def moment(at: float) -> str:
    """In local time, with the date unless it is today's."""
    today = time.localtime(at)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if today else "%Y-%m-%d %H:%M", time.localtime(at))


def dollars(amount: float, estimated: bool, places: int = 2) -> str:
    return f"{'~' * estimated}${amount:.{places}f}"


def cost(report: Report) -> str:
    """Unknown is never shown as zero, and a total that leaves turns out says so."""
    if report.cost_usd is None:
        return "cost unknown"
    partial = f" plus {count(report.uncounted_turns, 'turn')} of unknown cost"
    return dollars(report.cost_usd, report.cost_estimated) + (
        partial if report.uncounted_turns else ""
    )


def count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def headline(report: Report) -> str:
    if not report.started:
        return f"not started; `baton run {report.slug}` starts it"
    if report.result.state == "archived":
        return "archived" if report.status == "done" else "archived before it was done"
    if report.state == "interrupted":
        return "interrupted, with work left; `baton resume` restarts it"
    if report.status == "running" and report.andon:
        return f"paused by the Andon: {report.andon}"
    return report.state


def dates(report: Report) -> str:
    """When the run started, and when it came to rest."""
    ends = {"done": "ended", "cancelled": "ended", "running": "last moved"}
    end = report.finished_at or report.halted_at
    rested = f", {ends.get(report.status, 'has waited since')} {moment(end)}" if end else ""
    return f"started {moment(report.started_at)}{rested}"


def elapsed(timed: Report | TaskReport, now: float) -> float:
    return max(0, (timed.finished_at or timed.halted_at or now) - (timed.started_at or now))


def checked(report: Report) -> str:
    if report.check is None:
        return "UNCHECKED: no check is set"
    verdict = "passes" if report.check_passes else "has not passed"
    if report.check_passes and any(each.kind == "flaky" for each in report.notices):
        verdict = "passes, though it has been flaky,"
    tests = f": {report.tests.progress}" if report.tests else ""
    return f"`{report.check}` {verdict} on {report.merge_ref}{tests}"


def whereabouts(report: Report) -> str:
    """Where the result is now."""
    found, ref = report.result, report.merge_ref
    if _is_part(report):
        return f"on {ref}, as a part of its run's result"
    left = f"{count(found.commits_left, 'commit')} not yet in {found.merged_into}"
    place = f"{ref}, with {left}" if found.merged_into else ref
    so_far = "" if report.status in ("done", "cancelled") else " so far"
    merged = f"merged into {found.merged_into}" if found.merged_into else "not merged"
    return {
        "empty": "nothing has landed",
        "unfinished": f"unfinished, on {place}",
        "red": f"failing its check, on {place}",
        "ready": f"ready on {ref}",
        "merged": f"{merged}{so_far}",
        "partly-merged": f"partly merged: {ref} has {left}",
        "deleted": f"its branch {report.branch} has been deleted"
        + (f", with {left}" if found.merged_into else " unmerged"),
        "archived": (
            merged if found.merged_into or report.tip != report.base else "nothing has landed"
        )
        + f", except for {count(found.commits_left, 'commit')}" * bool(found.commits_left),
    }[found.state]


def next_steps(report: Report) -> list[str]:
    """What to do with the result. Only a finished, checked one is offered as the result."""
    found, slug = report.result, report.slug
    if _is_part(report):
        return []
    if found.take:
        return [f"To take {'the rest' if found.merged_into else 'the result'}: {found.take}"]
    if found.state == "archived":
        return [f"Work that was not merged is kept on {ref}" for ref in found.kept[:_LISTED]]
    steps = []
    if found.state == "deleted":
        steps.append(f"To get it back: git branch {report.branch} refs/baton/{slug}/tip")
    if report.status == "cancelled":
        ways = _ways_on(report)
        steps += [f"{'And' if n else 'To go on'}: {w}" for n, w in enumerate(ways[:_WAYS_LISTED])]
        if len(ways) > _WAYS_LISTED:
            steps.append(f"And likewise for {len(ways) - _WAYS_LISTED:,} more")
        if found.state == "unfinished":
            steps.append(f"To take the unfinished work: git merge {shlex.quote(report.merge_ref)}")
    if report.status in ("done", "cancelled") and found.state in ("merged", "deleted"):
        steps.append(f"To put the run away: baton archive {slug}")
    return steps


def _is_part(report: Report) -> bool:
    """Whether it is a subplanner's report, whose `result` is the whole run's."""
    return report.branch.startswith("orch/")


def _ways_on(report: Report) -> list[str]:
    """The commands that together take a stopped run up again."""
    lines = (name for name, line in report.lines.items() if line.status != "done")
    cancelled = {t.key: t for t in report.tasks if t.phase == "cancelled"}
    # The others come back with their planner, or with what they depend on.
    stopped = (
        task
        for task in cancelled.values()
        if _is_own_work(task) and cancelled.keys().isdisjoint([task.parent, *task.depends_on])
    )
    return [
        *(f"baton respawn {report.slug} {shlex.quote(task.key)} --cascade" for task in stopped),
        *(f"baton line resume {report.slug} {shlex.quote(name)}" for name in lines),
    ]


def spent(report: Report) -> str:
    took = duration(elapsed(report, time.time()))
    tokens = [count(report.tokens, "token")] if report.tokens is not None else []
    return ", ".join([took, count(report.turns, "turn"), *tokens, cost(report)])


def unfinished(report: Report) -> list[str]:
    """The tree's open tasks, each with why. What is moving comes before what only waits."""
    over = ("done", "dropped", "carried")
    tasks = [task for task in report.tasks if task.phase not in over and not task.line]
    tasks.sort(key=lambda task: task.status == "pending")
    return [f"{task.key}: {task.why}{waiting_nudges(task)}" for task in tasks]


def waiting_nudges(about: TaskReport | LineReport) -> str:
    return f"; {count(len(about.nudges), 'nudge')} to come" if about.nudges else ""


def place(found: LineReport) -> str:
    """A line's node, and its round once it has begun one."""
    return f"{found.current_node}, round {found.round}" if found.round else found.current_node


def line(name: str, found: LineReport) -> str:
    return f"{name}: {found.state} at {place(found)}; {found.why}{waiting_nudges(found)}"


def tally(report: Report) -> str:
    board = report.shape == "board"
    kinds = Counter(each.state for each in (report.lines.values() if board else work(report)))
    total = count(kinds.total(), "line" if board else "task")
    parts = (
        f"{n} {kind if n == 1 else kind.replace('needs', 'need')}" for kind, n in kinds.items()
    )
    return f"{total}: {', '.join(parts)}" if kinds else total


def work(report: Report) -> list[TaskReport]:
    """The tasks that someone published, and a group's own once it has needed an agent."""
    return [task for task in report.tasks if task.type != "planner" and _is_own_work(task)]


def left(report: Report) -> list[TaskReport]:
    """Those whose work is still wanted, and is not on the result. The planner is one of them."""
    return [t for t in report.tasks if _is_own_work(t) and not (t.landed or t.phase == "dropped")]


def lines(report: Report) -> list[str]:
    return [line(name, each) for name, each in report.lines.items()]


def _is_own_work(task: TaskReport) -> bool:
    return not task.line and (not task.auxiliary or bool(task.lands_with and task.turns))


def outcome(task: TaskReport) -> str:
    """A task's `why`, and once its work is finished, who vouches for it."""
    if task.phase not in ("done", "judged") or not task.assurance:
        return task.why
    if task.type == "verifier" and task.why == task.verification:
        return task.assurance
    return f"{task.why} ({task.assurance})"


def vouched(report: Report) -> str:
    """How much of the landed work anyone but its author has checked. Empty if none has landed."""
    landed = [task for task in work(report) if task.landed and task.type != "verifier"]
    ran = {task.key for task in landed if task.commands_passed}
    seen = {task.key for task in landed if any(each.confirms for each in task.statements)}
    counts = {
        "passed commands that Baton ran": len(ran),
        "passed a verifier": len(seen),
        "passed no command and no verifier": len(landed) - len(ran | seen),
    }
    parts = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    return f"of {len(landed):,} landed, {parts}" if landed else ""


def section(title: str, rows: list[str]) -> list[str]:
    more = [f"and {len(rows) - _LISTED:,} more"] if len(rows) > _LISTED else []
    return [f"{title}:", *(f"  {row}" for row in rows[:_LISTED] + more)] if rows else []


def brief(question: QuestionReport) -> str:
    """A question in one line, with its agent's own words first."""
    cause, said = gist(question.question), question.agent_says
    if not said or said in cause:
        return cause
    return f"{question.subject}: {said} ({cause.removeprefix(f'{question.subject}: ').strip()})"


def questions(report: Report) -> list[str]:
    asked = [f"{each.id}  {brief(each)}" for each in report.inbox]
    how = f"  `baton inbox` has the details. Reply with `baton answer {report.slug} ID TEXT`."
    return [*section("Needs you", asked), how] if asked else []

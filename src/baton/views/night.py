"""The whole repository on one screen."""

import time
from typing import Generic, TypeVar

from msgspec import Struct, field

from baton.rules.phrases import shortened
from baton.store.goals import QueuedGoal
from baton.store.roster import DaySpend
from baton.views import words
from baton.views.report import Report

T = TypeVar("T")
NO_QUEUE_RUNNER = "Nothing is working through the queue."


class Some(Struct, Generic[T]):
    """The first few of a list that may be long."""

    first: list[T] = []
    total: int = 0


class Night(Struct, rename="camel", kw_only=True):
    """How a repository's runs and its queue stand."""

    #: The runs that wait for a person, cannot start, or have lost their engine.
    needs_you: Some[Report] = field(default_factory=Some)
    #: By slug, why a run's engine gave up or its store cannot be read.
    problems: dict[str, str] = {}
    running: Some[Report] = field(default_factory=Some)
    #: The latest comes first.
    finished: Some[Report] = field(default_factory=Some)
    #: By slug, why the result of one of those is not on the pull request that was asked for.
    unpublished: dict[str, str] = {}
    queued: Some[QueuedGoal]
    cannot_start: Some[QueuedGoal]
    #: Whether a process is working through the queue.
    queue_is_live: bool
    places_taken: int
    max_runs: int
    today: DaySpend
    budget_usd_per_day: float | None
    #: Until when each rate-limited agent is paused.
    paused: dict[str, float]


def _line(text: str, width: int) -> str:
    return shortened(" ".join(text[: 8 * width].split()), width)


def queued(entry: QueuedGoal) -> str:
    text = f"{_line(entry.goal.text, 60)} (from {entry.goal.ref})"
    return f"{text} cannot start: {_line(entry.problem, 400)}" if entry.problem else text


def screen(night: Night) -> str:
    sections = [
        _needs_you(night),
        _running(night),
        _queued(night),
        _section(
            "Finished",
            [(each.slug, _finished(night, each)) for each in night.finished.first],
            night.finished.total - len(night.finished.first),
            "`baton status WS` says how to take a result." * bool(night.finished.total),
        ),
    ]
    if not any(sections):
        return 'No runs here. Start one: baton kickoff "GOAL"'
    return "\n\n".join(filter(None, [*sections, spending(night)]))


def _section(title: str, rows: list[tuple[str, str]], more: int, advice: str = "") -> str:
    if not rows:
        return ""
    width = max(len(name) for name, _ in rows)
    lines = [f"{name:{width}}  {text}" for name, text in rows]
    lines += filter(None, [f"and {more:,} more" * bool(more), advice])
    return "\n  ".join([f"{title}:", *lines])


def _asks(report: Report) -> str:
    first, *others = report.inbox
    return f"{first.id}  {words.brief(first)}" + f" (and {len(others)} more)" * bool(others)


def _needs_you(night: Night) -> str:
    rows, asking = [], False
    for report in (*night.needs_you.first, *night.running.first):
        if report.dropped:
            rows.append((report.slug, "has DROPPED work, a bug in Baton; please report it"))
        if report.status == "running" and (report.andon or not report.live):
            rows.append((report.slug, words.headline(report)))
        if report.inbox:
            rows.append((report.slug, _asks(report)))
            asking = True
        elif report.status != "running":
            rows.append((report.slug, ": ".join([words.headline(report), _doing(report)])))
    rows += [(slug, f"stopped: {_line(why, 400)}") for slug, why in night.problems.items()]
    rows += [(each.id, queued(each)) for each in night.cannot_start.first]
    if night.queued.total and not night.queue_is_live:
        rows.append(("queue", f"{NO_QUEUE_RUNNER} `baton resume` restarts it."))
    more = sum(some.total - len(some.first) for some in (night.needs_you, night.cannot_start))
    advice = [
        "`baton inbox` has the questions. Reply with `baton answer WS ID TEXT`." * asking,
        "Once it is mended, `baton resume` tries again."
        * bool(night.problems or night.cannot_start.total),
    ]
    return _section("Needs you", rows, more, " ".join(filter(None, advice)))


def _doing(report: Report) -> str:
    lines = (f"{name}: {line.why}" for name, line in report.lines.items() if line.status != "done")
    open_tasks = [*words.unfinished(report), *lines]
    # A planner that only sleeps says least.
    open_tasks.sort(key=lambda each: "sleeps on" in each)
    return _line(open_tasks[0], 90) if open_tasks else "finishing"


def _running(night: Night) -> str:
    rows = [
        (each.slug, f"{words.tally(each)}; {words.cost(each)}; {_doing(each)}")
        for each in night.running.first
        if not each.andon
    ]
    places = f" ({night.places_taken} of {words.count(night.max_runs, 'place')} taken)"
    more = night.running.total - len(night.running.first)
    return _section("Running" + places * night.queue_is_live, rows, more)


def _queued(night: Night) -> str:
    return _section(
        "Queued",
        [(each.id, queued(each)) for each in night.queued.first],
        night.queued.total - len(night.queued.first),
    )


def _finished(night: Night, report: Report) -> str:
    tasks, why = words.work(report), night.unpublished.get(report.slug)
    lack = "not pushed to it" if report.pull_url else "no pull request"
    remarks = [
        f"{report.state}, {words.whereabouts(report)}",
        "UNCHECKED" * (report.check is None),
        "has dropped tasks" * any(task.phase == "dropped" for task in tasks),
        "has overruled gates" * any(task.overruled for task in report.tasks),
        "changes tests" * any(each.kind == "tests changed" for each in report.notices),
        words.cost(report),
        report.pull_url,
        why and f"{lack}: {_line(why, 200)}",
    ]
    return "; ".join(filter(None, remarks))


def spending(night: Night) -> str:
    today, budget = night.today, night.budget_usd_per_day
    spent = words.dollars(today.spent, today.estimated)
    if budget:
        spent += f" of ${budget:g}"
    spent += ", plus turns of unknown cost" * today.uncounted
    if today.uncounted and not (today.spent or budget):
        spent = "cost unknown"
    lines = [f"Today (UTC): {spent}"]
    if budget and today.spent >= budget:
        lines.append("The day's budget is spent, so no turn starts until midnight UTC.")
    lines += [
        f"{agent} is rate-limited for {words.duration(max(0, until - time.time()))}."
        for agent, until in night.paused.items()
    ]
    return "\n".join(lines)

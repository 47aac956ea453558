"""How a run has ended, in a few lines: for `run`, `status`, `notify` and Slack."""

from baton.views import words
from baton.views.notes import AgentWords
from baton.views.report import TaskReport
from baton.views.review import BRIEF_NOTES, ConcernKind, Review

TITLES: dict[ConcernKind, str] = {
    "question": "Needs you",
    "red": "The check fails",
    "unchecked": "UNCHECKED",
    "not landed": "Not landed",
    "dropped": "Dropped",
    "overruled": "Overruled",
    "reverted": "Reverted",
    "by hand": "By hand",
    "unmet": "Said not to be met",
    "since handoff": "Landed since the planner's handoff",
    "feedback": "Feedback with no answer",
    "tests changed": "Tests changed",
    "flaky": "Flaky",
    "checks": "About the checks",
    "no evidence": "No evidence",
}
# The rest of the summary says these in its own way.
_SAID_BELOW = ("question", "red", "unchecked", "not landed", "no evidence")
# Each is for a person to see, so these are never cut short.
_WHOLE = ("tests changed", "flaky", "checks")
_LINES, _RISKS, _WIDTH = 12, 40, 1000


def speaker(said: AgentWords) -> str:
    return "the planner" if said.task == "root" else f"the {said.by} of {said.task}"


def warnings(review: Review) -> list[str]:
    """What is easiest to miss: what was dropped or overruled, and what the planner has noted."""
    lines = []
    for kind, title in TITLES.items():
        rows = [str(each) for each in review.attention if each.kind == kind]
        if rows and kind in _WHOLE:
            lines += [f"{title}:", *(f"  {row}" for row in rows)]
        elif kind not in _SAID_BELOW:
            lines += words.section(title, rows)
    is_cut = len(review.notes) > BRIEF_NOTES
    for said in review.notes[:BRIEF_NOTES]:
        from baton.formats.account import RISK

        every = said.text.split("\n")
        shown = every[:_LINES] + [*filter(RISK.search, every[_LINES:])][:_RISKS]
        lines += [f"Notes from {speaker(said)}:", *(f"  {line[:_WIDTH]}" for line in shown)]
        is_cut |= len(shown) < len(every) or max(map(len, shown)) > _WIDTH
    return lines + [f"  `baton review {review.report.slug}` has more notes."] * is_cut


def standing(review: Review) -> str:
    """What `baton status WS` shows."""
    report = review.report
    lines = [words.line(name, line) for name, line in report.lines.items()]
    return "\n".join(
        [
            f"{report.slug}: {words.headline(report)}",
            *(f"  {each}" for each in (words.tally(report), words.vouched(report)) if each),
            f"  {words.checked(report)}",
            f"  {words.spent(report)}",
            *([f"  {words.dates(report)}"] if report.started else []),
            f"  result: {words.whereabouts(report)}",
            *words.questions(report),
            *warnings(review),
            *words.section("Unfinished", words.unfinished(report)),
            *words.section("Lines", lines),
            *words.section("DROPPED, which is a bug in Baton; please report it", report.dropped),
            *words.next_steps(report),
        ]
    )


def _landed(task: TaskReport) -> str:
    remarks = [
        "no change" if task.no_change else "",
        "reverted" if task.reverted else "",
        words.count(task.repairs, "repair") if task.repairs else "",
        task.assurance,
    ]
    said = "; ".join(filter(None, remarks))
    return f"{task.key} ({said})" if said else task.key


def summary(review: Review) -> str:
    report = review.report
    landed = [task for task in words.work(report) if task.landed and task.type != "verifier"]
    left = [str(each) for each in review.attention if each.kind == "not landed"]
    steps = words.next_steps(report)
    return "\n".join(
        [
            *warnings(review),
            f"{report.slug}: {words.headline(report)}",
            *words.section("Landed", [_landed(task) for task in landed]),
            *words.section("Not landed", left),
            *words.section("Lines", words.lines(report)),
            *words.questions(report),
            words.checked(report),
            words.spent(report),
            *([] if report.result.state == "ready" else [f"Result: {words.whereabouts(report)}"]),
            *(["", *steps] if steps else []),
        ]
    )

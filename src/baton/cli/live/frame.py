"""One picture of a run: what needs the user, then what is moving, then what has happened."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from baton.cli.feed import News
from baton.cli.live.rows import MOODS, Mood, Outline, Row
from baton.cli.output import harmless
from baton.views import words
from baton.views.report import Report

# Pieces of text, each with the name of its style. No text is ever read as markup.
Line = tuple[tuple[str, str], ...]

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
# Each mood has a sign of its own, so that nothing is told by colour alone.
_LOOKS: dict[Mood, tuple[str, str]] = {
    "stuck": ("!", "yellow"),
    "working": ("▸", "cyan"),
    "checking": ("◆", "magenta"),
    "waiting": ("○", "dim"),
    "stopped": ("✗", "red"),
    "done": ("✓", "green"),
}
_TONES = {"routine": "dim", "good": "green", "notable": "yellow"}
_WIDEST = 160
_QUESTIONS = 3
_LEAST_NEWS = 3
MOST_NEWS = 8


@lru_cache(maxsize=2048)
def _fit(text: str, width: int) -> str:
    """The text on one line of exactly `width` cells, whatever is in it."""
    text = harmless(" ".join(text[: 4 * _WIDEST].split()))
    if cell_len(text) > width > 0:
        return set_cell_size(text, width - 1) + "…"
    return set_cell_size(text, max(0, width))


def _counts(moods: Counter[Mood]) -> str:
    return ", ".join(f"{moods[mood]:,} {mood}" for mood in MOODS if moods[mood])


@dataclass
class Frame:
    report: Report
    outline: Outline
    news: Sequence[News]
    notices: Sequence[str]
    # What the agent of a turn is doing, by the turn's id.
    activity: Callable[[str], str]
    ctrl_c: str
    now: float

    def draw(self, width: int, height: int) -> list[Line]:
        """The whole view, in no more than `height` lines."""
        width = min(width, _WIDEST) - 1
        top = [*self._heading(width), (), *self._needs(width, height // 3)]
        notices = [((_fit(each, width), "dim"),) for each in self.notices[: height // 8]]
        foot = [*notices, self._foot(width)]
        body = self._body(width, height - len(top) - len(foot) - 1)
        gap: list[Line] = [()] * (height - len(top) - len(body) - len(foot))
        return [*top, *body, *gap, *foot][:height]

    def keepsake(self, width: int, height: int) -> list[Line]:
        """What stays on the terminal afterwards, above the summary. Nothing in it spins."""
        return self._body(min(width, _WIDEST) - 1, height, still=True)

    def _heading(self, width: int) -> list[Line]:
        report, tally = self.report, self.outline.tally
        elapsed = words.duration((report.finished_at or self.now) - report.started_at)
        spent = f"  {elapsed} · {words.count(report.turns, 'turn')} · {words.cost(report)}"
        slug = _fit(report.slug, min(cell_len(report.slug), width // 3))
        calm = report.status in ("running", "done") and not report.andon
        status = _fit(words.headline(report), width - cell_len(slug + spent) - 2)
        lines: list[Line] = [
            ((f"{slug}  ", "bold"), (status, "cyan" if calm else "bold yellow"), (spent, "")),
            ((_fit(report.summary or report.goal, width), "dim"),),
        ]
        if not tally:
            return [*lines, (("─" * (width // 3), "dim"), ("  no tasks yet", ""))]
        rest = _counts(tally - Counter(done=tally["done"]))
        said = " · ".join(filter(None, [f"{tally['done']:,} of {tally.total():,} done", rest]))
        length = max(width // 8, min(width // 3, width - len(said) - 2))
        return [*lines, (*_bar(tally, length), ("  ", ""), (_fit(said, width - length - 2), ""))]

    def _needs(self, width: int, room: int) -> list[Line]:
        inbox, slug = self.report.inbox, shlex.quote(self.report.slug)
        if not inbox:
            return []
        shown = inbox[: max(1, min(_QUESTIONS, room - 2))]
        digits = max(len(each.id) for each in shown)
        lines: list[Line] = []
        for question in shown:
            space = max(1, width - digits - 4)
            wrapped = textwrap.wrap(question.question[: 4 * _WIDEST], space) or [""]
            depth = max(1, (room - 2) // len(shown))
            # The last line takes all that is left, so that a cut shows.
            parts = filter(None, [*wrapped[: depth - 1], " ".join(wrapped[depth - 1 :])])
            for number, part in enumerate(parts):
                label = "" if number else question.id
                lines.append(((f"{label:{digits}}  ", "bold"), (_fit(part, space), "")))
        more = f"{len(inbox) - len(shown):,} more: baton inbox · " if inbox != shown else ""
        how = f"{more}baton answer {slug} {shown[0].id} TEXT"
        lines = [(("Needs you", "bold yellow"),), *lines, ((_fit(how, width - 2), "dim"),)]
        return [*((("▌ ", "yellow"), *line) for line in lines), ()]

    def _body(self, width: int, room: int, *, still: bool = False) -> list[Line]:
        """The outline, and below it as much news as it leaves room for."""
        total = len(self.outline.rows)
        least = _LEAST_NEWS if room >= 4 * _LEAST_NEWS else 0
        told = min(len(self.news), MOST_NEWS, max(least, room - total - 1))
        room -= told + bool(told)
        shown, hidden = self.outline.fit(room if total <= room else room - 1)
        lines = self._rows(shown, width, still)
        if hidden:
            lines.append(((_fit(f"… {hidden.total():,} more: {_counts(hidden)}", width), "dim"),))
        if told:
            lines.append(())
        for news in self.news[len(self.news) - told :]:
            text = _fit(news.text, width - len(news.clock) - 2)
            lines.append(((f"{news.clock}  ", "dim"), (text, _TONES[news.tone])))
        return lines

    def _rows(self, shown: list[tuple[str, Row]], width: int, still: bool) -> list[Line]:
        def widest(texts: list[str], most: int) -> int:
            return min(most, max(map(cell_len, texts), default=0))

        names = widest([guide + row.name for guide, row in shown], width // 3)
        tracks = widest([row.track for _, row in shown], width // 4)
        roles = widest([row.role for _, row in shown], 10 if width >= 70 else 0)
        spending = [self._spent(row) for _, row in shown]
        spent = widest(spending, width // 4)
        columns = [each + 2 for each in (tracks, roles, spent) if each]
        rest = width - 2 - (names + 2) - sum(columns)

        lines: list[Line] = []
        for (guide, row), used in zip(shown, spending, strict=True):
            sign, style = _LOOKS[row.mood]
            doing = row.why
            if row.mood == "working" and not still:
                sign = _SPINNER[int(self.now * 8) % len(_SPINNER)]
                doing = (row.task and self.activity(row.task.run_id or "")) or doing
            emphasis = {"working": "bold", "waiting": "dim"}.get(row.mood, "")
            cells = [
                (_fit(row.name, names - len(guide)), emphasis),
                (_fit(row.track, tracks), style),
                (_fit(row.role, roles), "dim"),
                (_fit(doing, rest), "" if row.mood == "working" else style),
                (used[:spent].rjust(spent), "dim"),
            ]
            spaced = [(f"  {text}", look) for text, look in cells[1:] if text]
            lines.append(((guide, "dim"), (f"{sign} ", style), cells[0], *spaced))
        return lines

    def _spent(self, row: Row) -> str:
        task = row.task
        if task is None or task.started_at is None:
            return ""
        seconds = (task.finished_at or self.now) - task.started_at
        elapsed = words.duration(seconds) if seconds >= 10 else f"{max(0, seconds):.0f}s"
        if self.report.cost_usd is None:
            return elapsed
        return f"{elapsed} {'?' if task.cost_usd is None else f'${task.cost_usd:.2f}':>6}"

    def _foot(self, width: int) -> Line:
        check, hint = self.report.check, f"  Ctrl-C {self.ctrl_c}"
        text = _fit(f"check: {check}" if check else words.checked(self.report), width - len(hint))
        return ((text, "dim" if check else "yellow"), (hint, "dim"))


def _bar(tally: Counter[Mood], length: int) -> Line:
    """A stretch for each mood, from done on the left to waiting on the right."""
    order: tuple[Mood, ...] = ("done", "stopped", "checking", "working", "stuck", "waiting")
    pieces, counted, drawn = [], 0, 0
    for mood in order:
        counted += tally[mood]
        cells = length * counted // tally.total() - drawn
        drawn += cells
        pieces.append((("━" if mood == "done" else "─") * cells, _LOOKS[mood][1]))
    return tuple(pieces)

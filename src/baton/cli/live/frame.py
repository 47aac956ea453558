"""One picture of a run: what needs the user, then what is moving, then what has happened."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from baton.cli.feed import News
from baton.cli.live.rows import MOODS, Mood, Row, RowOutline
from baton.rules.phrases import shortened
from baton.views import words
from baton.views.report import Report
from baton.views.terminal import harmless

# Pieces of text, each with the name of its style. No text is ever read as markup.
StyledLine = tuple[tuple[str, str], ...]

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
# Each mood has a sign of its own, so that nothing is told by colour alone.
_LOOKS: dict[Mood, tuple[str, str]] = {
    "stuck": ("!", "yellow"),
    "working": (_SPINNER, "cyan"),
    "checking": ("◆", "magenta"),
    "waiting": ("○", "dim"),
    "stopped": ("✗", "red"),
    "done": ("✓", "green"),
}
_TONES = {"plain": "", "good": "green", "notable": "yellow"}
_WIDEST = 160
_QUESTIONS = 3
_LEAST_NEWS = 3
MOST_NEWS = 20


def _flat(text: str, lines: int = 1) -> str:
    """The text with no line break and no control character, and no longer than can be shown."""
    return harmless(" ".join(text[: 4 * _WIDEST * lines].split()))


@lru_cache(maxsize=2048)
def _fit(text: str, width: int) -> str:
    """The text on one line of exactly `width` cells, whatever is in it."""
    text = _flat(text)
    if cell_len(text) > width > 0:
        return set_cell_size(text, width - 1) + "…"
    return set_cell_size(text, max(0, width))


def _name(name: str, width: int) -> str:
    """A long name loses its middle, because its siblings often differ only at the end."""
    if len(name) > width > 2:
        name = f"{name[: (width - 1) // 2]}…{name[-(width // 2) :]}"
    return _fit(name, width)


@lru_cache(maxsize=256)
def _wrap(text: str, width: int, most: int) -> list[str]:
    """The text on `most` lines or fewer. The last takes all that is left, so that a cut shows."""
    lines = [each.plain for each in Text(_flat(text, most)).wrap(Console(), max(2, width))]
    return [_fit(each, width) for each in [*lines[: most - 1], " ".join(lines[most - 1 :])] if each]


def _labelled(label: str, look: str, lines: list[str], style: str) -> list[StyledLine]:
    return [
        (((" " * len(label) if number else label) + "  ", look), (text, style))
        for number, text in enumerate(lines)
    ]


def _counts(moods: Counter[Mood]) -> str:
    return ", ".join(f"{moods[mood]:,} {mood}" for mood in MOODS if moods[mood])


@dataclass
class Frame:
    report: Report
    outline: RowOutline
    news: Sequence[News]
    # What the agent of a turn is doing, by the turn's id.
    activity: Callable[[str], str]
    hint: str
    now: float

    def draw(self, width: int, height: int) -> list[StyledLine]:
        """The whole view, in no more than `height` lines."""
        width = min(width, _WIDEST) - 1
        top = [*self._heading(width), (), *self._needs(width, height // 3)]
        room = height - len(top) - 2
        news = self._news(width)
        least = _LEAST_NEWS if room >= 4 * _LEAST_NEWS else 0
        lines = min(sum(map(len, news)), max(least, room - len(self.outline.rows) - 1))
        told: list[StyledLine] = []
        while news and len(told) + len(news[-1]) <= lines:
            told = news.pop() + told
        body = self._outline(width, room - lines - bool(lines)) + ([(), *told] if told else [])
        gap: list[StyledLine] = [()] * (room + 1 - len(body))
        return [*top, *body, *gap, self._foot(width)][:height]

    def parting_lines(self, width: int) -> list[StyledLine]:
        """What stays on the terminal afterwards, above the summary: the latest news."""
        return [line for each in self._news(min(width, _WIDEST) - 1) for line in each]

    def _heading(self, width: int) -> list[StyledLine]:
        report, tally = self.report, self.outline.tally
        elapsed = words.duration(words.elapsed(report, self.now))
        spent = f"  {elapsed} · {words.count(report.turns, 'turn')} · {words.cost(report)}"
        slug = _fit(report.slug, min(cell_len(report.slug), width // 3))
        calm = report.status in ("running", "done") and not report.andon
        status = _fit(words.headline(report), width - cell_len(slug + spent) - 2)
        lines: list[StyledLine] = [
            ((f"{slug}  ", "bold"), (status, "cyan" if calm else "bold yellow"), (spent, "")),
            ((_fit(shortened(_flat(report.summary or report.goal), width), width), "dim"),),
        ]
        return [*lines, _progress(tally, width)]

    def _needs(self, width: int, room: int) -> list[StyledLine]:
        inbox, slug = self.report.inbox, shlex.quote(self.report.slug)
        if not inbox:
            return []
        shown = inbox[: max(1, min(_QUESTIONS, room - 2))]
        digits = max(len(each.id) for each in shown)
        lines: list[StyledLine] = []
        for each in shown:
            text = _wrap(words.brief(each), width - digits - 4, max(1, (room - 2) // len(shown)))
            lines += _labelled(each.id.ljust(digits), "bold", text, "")
        more = f" ({len(inbox) - len(shown):,} more)" if inbox != shown else ""
        how = f"baton inbox · baton answer {slug} {shown[0].id} TEXT"
        lines = [((f"Needs you{more}", "bold yellow"),), *lines, ((_fit(how, width - 2), "dim"),)]
        return [*((("▌ ", "yellow"), *line) for line in lines), ()]

    def _news(self, width: int) -> list[list[StyledLine]]:
        return [
            _labelled(each.clock, "dim", _wrap(each.text, width - 10, 2), _TONES[each.tone])
            for each in self.news
        ]

    def _outline(self, width: int, room: int) -> list[StyledLine]:
        shown, hidden = self.outline.fit(room if len(self.outline.rows) <= room else room - 1)
        more = _fit(f"… {hidden.total():,} more: {_counts(hidden)}", width)
        return self._rows(shown, width) + ([((more, "dim"),)] if hidden else [])

    def _rows(self, shown: list[tuple[str, Row]], width: int) -> list[StyledLine]:
        def widest(texts: list[str], most: int) -> int:
            return min(most, max(map(cell_len, texts), default=0))

        names = widest([guide + row.name for guide, row in shown], width // 3)
        tracks = widest([row.track for _, row in shown], width // 4)
        roles = widest([row.role for _, row in shown], 10 if width >= 70 else 0)
        spending = [self._spent(row) for _, row in shown]
        spent = widest(spending, width // 4)
        columns = [each + 2 for each in (tracks, roles, spent) if each]
        rest = width - 2 - (names + 2) - sum(columns)

        lines: list[StyledLine] = []
        for (guide, row), used in zip(shown, spending, strict=True):
            sign, style = _LOOKS[row.mood]
            doing = row.why
            if row.mood == "working":
                sign = sign[int(self.now * 8) % len(sign)]
                doing = (row.task and self.activity(row.task.run_id or "")) or doing
            emphasis = {"working": "bold", "waiting": "dim"}.get(row.mood, "")
            cells = [
                (_name(row.name, names - len(guide)), emphasis),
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
        seconds = words.elapsed(task, self.now)
        elapsed = words.duration(seconds) if seconds >= 10 else f"{seconds:.0f}s"
        if self.report.cost_usd is None:
            return elapsed
        cost = "?" if task.cost_usd is None else words.dollars(task.cost_usd, task.cost_estimated)
        cost += "+" if task.uncounted_turns and task.cost_usd is not None else ""
        return f"{elapsed} {cost:>6}"

    def _foot(self, width: int) -> StyledLine:
        check, hint = self.report.check, f"  {self.hint}"
        text = _fit(f"check: {check}" if check else words.checked(self.report), width - len(hint))
        return ((text, "dim" if check else "yellow"), (hint, "dim"))


def _progress(tally: Counter[Mood], width: int) -> StyledLine:
    if not tally:
        return (("─" * (width // 4), "dim"), ("  no tasks yet", ""))
    said = [(f"  {tally['done']:,} of {tally.total():,} done", "")]
    for mood in MOODS:
        if tally[mood] and mood != "done":
            said += [(" · ", "dim"), (f"{tally[mood]:,} {mood}", _LOOKS[mood][1])]
    length = max(0, min(width // 4, width - sum(len(text) for text, _ in said)))
    done = length * tally["done"] // tally.total()
    return (("━" * done, "green"), ("─" * (length - done), "dim"), *said)

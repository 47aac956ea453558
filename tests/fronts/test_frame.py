"""The view's layout holds at any size, for any words."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.cells import cell_len

from baton import Project, QuestionReport
from baton.cli.feed import News
from baton.cli.live.frame import Frame
from baton.cli.live.rows import RowOutline
from baton.views.terminal import harmless
from tests.harness import Scratch, task

WORDS = st.text(st.sampled_from("a []/\n\t\r\x1b\x9b\u202e字é\u0301🙂"), max_size=200)
STATES = st.sampled_from(["waiting", "working", "checking", "needs you", "done", "cancelled"])


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """A real report, and a real task of it, for the examples to vary."""
    scratch = Scratch(tmp_path_factory.mktemp("frame"))
    scratch.plan(task("one"))
    scratch.run()
    report = Project(scratch.repo).open("job").report()
    return SimpleNamespace(report=report, task=report.tasks[0])


def tasks_like(model, shape, words=""):
    """For each (state, number), a task below one of those before it, or below none."""
    return [
        replace(
            model,
            key=f"t{n}",
            name=f"t{n}",
            parent=f"t{above % n}" if n and above else None,
            state=state,
            why=words,
        )
        for n, (state, above) in enumerate(shape)
    ]


@settings(max_examples=60)
@given(
    shape=st.lists(st.tuples(STATES, st.integers(0, 3)), max_size=40),
    words=WORDS,
    questions=st.integers(0, 5),
    width=st.integers(1, 200),
    height=st.integers(1, 60),
)
def test_a_frame_fills_the_screen_and_no_more(sample, shape, words, questions, width, height):
    report = replace(
        sample.report,
        goal=words,
        check=words,
        tasks=tasks_like(sample.task, shape, words),
        inbox=[QuestionReport(f"q{n}", words, "line", "", "job", 0) for n in range(questions)],
    )
    news = [News(0, words, "notable")] * questions
    frame = Frame(report, RowOutline(report), news, lambda _: words, "Ctrl-C", report.finished_at)
    lines = ["".join(text for text, _ in line) for line in frame.draw(width, height)]
    assert len(lines) == height
    assert all(harmless(line) == line and "\n" not in line and "\t" not in line for line in lines)
    if width >= 80 and height >= 24:
        assert max(map(cell_len, lines)) < width
        assert lines[-1].endswith("Ctrl-C")


@settings(max_examples=60)
@given(shape=st.lists(st.tuples(STATES, st.integers(0, 3)), max_size=40), room=st.integers(0, 30))
def test_every_task_is_shown_below_its_parent_or_counted(sample, shape, room):
    report = replace(sample.report, tasks=tasks_like(sample.task, shape))
    shown, hidden = RowOutline(report).fit(room)
    keys = [row.key for _, row in shown]
    assert len(keys) <= room
    assert len(keys) + hidden.total() == len(shape)
    assert all(row.parent in (None, *keys[:n]) for n, (_, row) in enumerate(shown))
    if hidden["stuck"] or hidden["working"]:
        parents = {row.parent for _, row in shown}
        assert all(row.mood in ("stuck", "working") or row.key in parents for _, row in shown)


def test_cost_is_shown_for_the_run_and_each_task_and_unknown_is_not_zero(sample):
    known, unknown = tasks_like(sample.task, [("done", 0), ("done", 0)])
    known.cost_usd = 1.5
    report = replace(sample.report, tasks=[known, unknown], cost_usd=1.5, uncounted_turns=1)
    frame = Frame(report, RowOutline(report), [], str, "", report.finished_at)
    lines = ["".join(text for text, _ in line) for line in frame.draw(80, 24)]
    assert lines[0].endswith("$1.50 plus 1 turn of unknown cost")
    assert [line.split()[-1] for line in lines[4:6]] == ["$1.50+", "?"]

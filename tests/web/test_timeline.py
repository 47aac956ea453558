"""The critical path, on generated schedules."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from baton.views.timeline import Span, critical_path


@st.composite
def schedules(draw):
    """Tasks of one or more turns, each of which starts the moment that its dependencies end."""
    spans, needs = {}, {}
    for key in map(str, range(draw(st.integers(1, 10)))):
        needs[key] = draw(st.lists(st.sampled_from(list(spans)), max_size=3)) if spans else []
        at = max((spans[each][-1].end for each in needs[key]), default=0)
        spans[key] = []
        for seconds in draw(st.lists(st.integers(0, 5), min_size=1, max_size=3)):
            spans[key].append(Span(key, "turn", at, at + seconds))
            at += seconds
    return spans, needs


@given(schedules())
def test_the_path_is_a_chain_of_waits_as_long_as_the_run(schedule):
    spans, needs = schedule
    path = critical_path(spans, needs)
    assert sum(span.end - span.start for span in path) == max(s[-1].end for s in spans.values())
    for before, after in pairwise(path):
        assert before.task in (after.task, *needs[after.task])
        assert before.end == after.start


def test_instant_spans_that_wait_for_each_other_still_give_a_path():
    spans = {key: [Span(key, "gates", 1, 1)] for key in "ab"}
    assert len(critical_path(spans, {"a": ["b"], "b": ["a"]})) == 2
    assert critical_path({}, {}) == []

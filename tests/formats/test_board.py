import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.errors import InvalidFileError
from baton.formats.board import read_board


def table(title, **keys):
    pairs = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
    return f"[{title}]\n{''.join(pairs)}"


def line(name, path, keys=None, **nodes):
    """A line along `path`, such as "a b c". It is a loop if the last step is a repeat."""
    steps = path.split()
    end = None if steps[-1] in steps[:-1] else steps[-1]
    text = table(f"lines.{name}", **{"end_node": end, **(keys or {})})
    for node, onward in zip(steps, [*steps[1:], None] if end else steps[1:], strict=False):
        fields = {"task": "Do it.", "next_on_done": onward, **nodes.get(node, {})}
        text += table(f"lines.{name}.nodes.{node}", **fields)
    return text


def after(*targets):
    return {"after": targets}


@pytest.mark.parametrize(
    "text",
    [
        line("x", "a b", b={"task": None}),
        line("x", "a b a", {"every": "30m"}),
        line("x", "a b", b=after("x/a")),
        line("x", "a b a", b=after("y/c")) + line("y", "c d c", c=after("x/a")),
        line("x", "a a", a=after("y/c")) + line("y", "c d"),
        line("x", "a b", a=after("y/c")) + line("y", "c d", {"current_node": "d"}),
        line("x", "a b", a=after("y/c")) + line("y", "c d d"),
        "\ufeff" + line("x", "a b").replace("\n", "\r\n"),
    ],
)
def test_a_board_that_can_run_is_read(text):
    assert next(iter(read_board(text.encode(), "b").lines["x"].nodes)) == "a"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "$.lines: is missing"),
        ("[lines.x]\ngoal = oops", "line 2, column 8"),
        ("[lines.x.nodes]", "$.lines.x.nodes: must not be empty"),
        (line('"my line"', "a"), '$.lines["my line"]: must be a name'),
        (line('"x\\n"', "a"), "ends in a line break"),
        (line("x", "a A"), "only in case"),
        (line("x", "a", {"every": "soon"}), "$.lines.x.every: must be a duration"),
        (line("x", "a", {"at": "02:00"}), "$.lines.x.at: must be a cron expression"),
        (line("x", "a", {"at": "0 0 2 * * *"}), "it needs five fields"),
        (line("x", "a", {"at": "0 24 * * *"}), "it has a bad hour"),
        (line("x", "a", {"at": "0 2 31 2 *"}), "it has a bad day-of-month"),
        (line("x", "a", {"at": "0 2 */20 2 1#2"}), "never comes"),
        (line("x", "a", {"at": "@daily", "every": "1h"}), "cannot go with `every`"),
        (line("x", "a", {"every": "0m"}), "above zero"),
        (line("x", "a", {"every": "5m\n"}), "above zero"),
        (line("x", "a", a={"nextOnDone": "a"}), 'did you mean "next_on_done"?'),
        (line("x", "a", {"current_node": "z"}), 'current_node: this line has no node "z"'),
        (line("x", "a build", a={"next_on_done": "biuld"}), 'did you mean "build"?'),
        (line("x", "a b", a={"next_on_partial": "z"}), "a.next_on_partial: this line has no"),
        (line("x", "a b", a={"next_on_done": None}), "a.next_on_done: is missing"),
        (line("x", "a b", a={"task": None}), "a.task: is missing"),
        (line("x", "a b", a={"next_on_done": "a"}), '"b" cannot be reached from "a"'),
        (line("x", "a", a=after("y/b")), 'no line is named "y"'),
        (line("x", "a", a=after("x/z")), 'line "x" has no node "z"'),
        (line("x", "a b", b=after("a")), 'did you mean "x/a"?'),
        (line("x", "a", a=after("x/a")), "can never be met"),
        (line("x", "a b a", a=after("x/b")), "can never be met"),
        (line("x", "a b b", b=after("x/a")), "completes only once"),
        (line("x", "a a", a=after("y/c")) + line("y", "c d d"), "completes only once"),
        (line("x", "a", a=after("y/c")) + line("y", "c d d", {"current_node": "d"}), "never ends"),
    ],
)
def test_one_mistake_gives_one_problem(refusal, text, expected):
    [problem] = refusal(read_board, text)
    assert expected in problem


def test_lines_that_wait_for_each_other_at_the_start_are_both_named(refusal):
    text = line("x", "a b", a=after("y/d")) + line("y", "c d", c=after("x/b"))
    first, second = refusal(read_board, text)
    assert first.startswith("$.lines.x.nodes.a.after[0]")
    assert first.endswith('held at "c"')
    assert second.startswith("$.lines.y.nodes.c.after[0]")


def test_faults_of_shape_and_of_meaning_come_at_once(refusal):
    text = line("x", "a b", {"max_rounds": 0}, a={"proof": "yes", "next_on_done": "z"})
    assert {problem.partition(":")[0] for problem in refusal(read_board, text)} == {
        "$.lines.x.max_rounds",
        "$.lines.x.nodes.a.proof",
        "$.lines.x.nodes.a.next_on_done",
    }


def test_too_many_nodes_are_refused(refusal):
    text = "[lines.x.nodes]\n" + "".join(f"n{n} = {{}}\n" for n in range(20_001))
    assert "20,001 nodes" in refusal(read_board, text)[0]


JUNK = st.sampled_from([None, True, -1, 1.5, "", "a", "b", "z", "x/a", [], [1], ["x/b"], ["y/c"]])
NODE = st.dictionaries(st.sampled_from(["task", "next_on_done", "next_on_partial", "after"]), JUNK)
LINE = st.dictionaries(st.sampled_from(["end_node", "current_node", "every"]), JUNK)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["a b", "a b a", "a b b"]), LINE, NODE, NODE)
def test_any_junk_is_read_or_refused_with_paths(path, keys, a, b):
    try:
        assert read_board((line("x", path, keys, a=a, b=b) + line("y", "c c")).encode(), "b").lines
    except InvalidFileError as error:
        assert error.problems
        assert all(problem.startswith("$.lines.x") for problem in error.problems)

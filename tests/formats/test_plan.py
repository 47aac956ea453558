import json
import subprocess
import sys
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.errors import InvalidFileError
from baton.formats.plan import read_plan, read_task, write_plan
from baton.model.plan import Plan


def task(name, **fields):
    return {"name": name, "type": "worker", "scopedGoal": "Do it.", **fields}


def verifier(name, target):
    return task(name, type="verifier", verifies=target)


def measured(**parser):
    return task("a", measurements=[{"name": "size", "command": "du", "parser": parser}])


def plan(*tasks, **fields):
    return json.dumps({"goal": "Ship", "rootSlug": "shop", "tasks": tasks, **fields}).encode()


def test_every_real_plan_reads_and_survives_being_written(corpus):
    files = list(corpus.rglob("plan.json"))
    assert files
    for file in files:
        read = read_plan(file.read_bytes(), file.name)
        assert len(read.tasks) == len(json.loads(file.read_bytes())["tasks"])
        assert read_plan(write_plan(read), file.name) == read


def test_a_plan_saved_on_windows_reads_like_a_clean_one():
    clean = write_plan(read_plan(plan(task("a"), goal="导出"), "p"))
    assert read_plan(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"), "p") == read_plan(clean, "p")


def test_a_written_plan_has_a_tasks_array_and_readable_text():
    text = write_plan(Plan(goal="导出", root_slug="shop")).decode()
    assert text == '{\n  "goal": "导出",\n  "rootSlug": "shop",\n  "tasks": []\n}\n'


def test_faults_of_shape_and_of_meaning_come_at_once(refusal):
    data = plan(
        task("api", depends_on=[], maxAttempts=0),
        {"name": "web", "type": "workr", "dependsOn": ["apii", 3]},
        task("api"),
        rootSlug="My Shop",
    )
    assert set(refusal(read_plan, data)) == {
        '$.rootSlug: must be a name of lower-case letters, digits and dashes, not "My Shop"',
        '$.tasks[0].depends_on: unknown key; did you mean "dependsOn"?',
        "$.tasks[0].maxAttempts: must be at least 1, not 0",
        '$.tasks[1].type: must be one of subplanner, verifier, worker, not "workr"; '
        'did you mean "worker"?',
        "$.tasks[1].scopedGoal: is missing",
        '$.tasks[1].dependsOn[0]: no task is named "apii"; did you mean "api"?',
        "$.tasks[1].dependsOn[1]: must be text in quotes, not 3",
        '$.tasks[2].name: "api" is taken by $.tasks[0]',
    }


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([], "$.tasks: needs at least one task"),
        ([task("a", dependsOn=["a"])], '$.tasks[0].dependsOn[0]: "a" refers to itself'),
        ([verifier("a", "a")], '$.tasks[0].verifies: "a" refers to itself'),
        ([verifier("a", "b")], '$.tasks[0].verifies: no task is named "b"'),
        ([task("a", type="verifier")], "$.tasks[0].verifies: is missing"),
        ([task("a"), task("b", verifies="a")], "$.tasks[1].verifies: is for verifiers only"),
        ([task("a"), verifier("b", "a"), verifier("c", "b")], '"b" is a verifier'),
        ([task("a", dependsOn=["b"]), verifier("b", "a")], "cycle: a -> b -> a"),
        ([task("a\n")], "ends in a line break"),
        ([task("a" * 101)], "has 101 characters"),
        ([task("a", scopedGoal=" \n")], "$.tasks[0].scopedGoal: must not be empty"),
        ([task("a", dependsOn="b")], 'must be a list, not "b"'),
        ([task("a", timeoutSec="5m")], 'must be a number, not "5m"'),
        ([task("a", maxAttempts=2.0)], "maxAttempts"),
        ([measured(kind="regex")], "parser.pattern: is missing"),
        ([measured(kind="regex", pattern="(?P<n>1)")], "not a JavaScript regular expression"),
        ([measured(kind="regex", pattern="1", flags="x")], "parser.flags: must be letters"),
        ([measured(pattern="1")], 'parser.kind: must be "regex"'),
        ([measured(kind="regex", pattern="1", flag="i")], 'did you mean "flags"?'),
    ],
)
def test_one_mistake_gives_one_problem(refusal, tasks, expected):
    [problem] = refusal(read_plan, plan(*tasks))
    assert expected in problem


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("", "the file is empty"),
        ('{\n "goal": "x",\n}', "remove the comma"),
        ('{\n // why\n "goal": "x"}', "line 2, column 2: JSON has no comments"),
        ('{\n "goal": ', "line 2, column 10: the file ends too early"),
        ('{\n "goal": NaN}', "line 2, column 10"),
        ('{\n "goal": "\\ud800 x"}', "half of a character"),
        ('{"tasks": [], "tasks": []}', 'the key "tasks" stands 2 times'),
        ("[]", "$: must be an object, not a list"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * (16 * 2**20 + 1), "over 16 MB", id="large"),
        pytest.param(plan(*[{}] * 20_001), "20,001 tasks", id="many"),
    ],
)
def test_a_file_that_is_no_plan_says_why(refusal, data, expected):
    [problem] = refusal(read_plan, data)
    assert expected in problem


def test_a_planner_may_have_no_tasks_but_none_named_root(refusal):
    assert read_plan(plan(), "p", from_planner=True).tasks == []
    assert read_plan(plan(task("root")), "p").tasks[0].name == "root"
    assert "root planner" in refusal(read_plan, plan(task("root")), from_planner=True)[0]


def test_tasks_outside_the_plan_can_be_referred_to():
    read = read_plan(plan(task("-a", dependsOn=["old"])), "p", existing={"old"})
    assert (read.tasks[0].name, read.tasks[0].needs) == ("-a", ["old"])


def test_a_single_task_gets_only_its_own_checks(refusal):
    assert read_task(json.dumps(verifier("v", "other")).encode(), "t").verifies == "other"
    assert refusal(read_task, json.dumps(task("v", type="verifier")))[0].startswith("$.verifies")


def test_a_cycle_through_the_largest_plan_is_named(refusal):
    ring = [task(f"t{n}", dependsOn=[f"t{(n + 1) % 20_000}"]) for n in range(20_000)]
    [problem] = refusal(read_plan, plan(*ring))
    assert "t0 -> t1 -> t2" in problem
    assert problem.endswith("t19999 -> t0")


def test_a_long_list_of_problems_is_cut_short(refusal):
    problems = refusal(read_plan, plan(*[{}] * 500))
    assert len(problems) == 51
    assert problems[-1].startswith("and more")


def test_a_valid_plan_needs_no_heavy_import():
    code = f"""
import sys
from baton.formats.plan import read_plan
read_plan({plan(task("a"))!r}, "p")
print(sorted({{"jsonschema", "regress", "difflib"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sets(st.integers(0, 5), max_size=2), min_size=6, max_size=6))
def test_a_plan_is_refused_exactly_when_its_tasks_cannot_be_ordered(edges):
    graph = {f"t{n}": [f"t{m}" for m in needs] for n, needs in enumerate(edges)}
    ordered = read = None
    with suppress(CycleError):
        ordered = list(TopologicalSorter(graph).static_order())
    with suppress(InvalidFileError):
        read = read_plan(plan(*(task(name, dependsOn=graph[name]) for name in graph)), "p")
    assert (ordered is None) == (read is None)


JUNK = st.sampled_from([None, True, -1, 1.0, 0.5, "", "a", "A\n", [], [None], [{}], {}, {"a": []}])
KEYS = ["name", "type", "scopedGoal", "verifies", "dependsOn", "measurements", "timeoutSec", "x"]


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(KEYS), JUNK), st.sampled_from(["kind", "flags"]), JUNK)
def test_any_junk_is_read_or_refused_with_paths(fields, parser_key, junk):
    parser = {"kind": "regex", "pattern": "1", parser_key: junk}
    try:
        assert read_plan(plan(measured(**parser), task("b") | fields), "p").tasks
    except InvalidFileError as error:
        assert error.problems
        assert all(problem.startswith("$") for problem in error.problems)

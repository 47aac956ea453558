"""What a check job finds out: the report that `test_report` names, and the files it rewrote."""

import pytest

from baton.model.jobs import TestReport

GOOD = '<testsuite><testcase classname="shop" name="adds"/></testsuite>'
WRITE = f"echo '{GOOD}' >"
PASSED = TestReport({"shop::adds": "passed"})


def test_every_file_that_matches_is_read(check):
    bad = '<testsuite><testcase name="b"><error message="boom"/></testcase></testsuite>'
    command = f"mkdir -p .out/x; {WRITE} .out/a.xml; echo '{bad}' > .out/x/b.xml"
    assert check(command, test_report="**/*.xml").tests == TestReport(
        {"shop::adds": "passed", "b": "failed"}, {"b": "boom"}
    )


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("true", "is missing: the check wrote no r.xml"),
        (": > r.xml", "r.xml is truncated"),
        (f"echo '{GOOD[:-12]}' > r.xml", "r.xml is truncated"),
        ("echo 5 passed > r.xml", "r.xml is not JUnit XML"),
        ("echo '<coverage/>' > r.xml", "r.xml is not JUnit XML"),
        (f"{WRITE} r.xml; dd of=r.xml bs=1000000 seek=100 count=0", "r.xml is too large"),
        ("mkfifo r.xml", "r.xml is a link or a special file"),
        (f"{WRITE} other; ln -s other r.xml", "r.xml is a link"),
    ],
)
def test_an_unusable_report_has_a_problem_and_no_outcomes(check, command, problem):
    run = check(command, test_report="r.xml")
    assert (run.code, run.tests.outcomes) == (0, {})
    assert problem in run.tests.problem


def test_one_bad_file_spoils_the_good_ones(check):
    tests = check(f"{WRITE} a.xml; : > b.xml", test_report="*.xml").tests
    assert not tests.outcomes
    assert "b.xml is truncated" in tests.problem


def test_a_report_that_was_there_before_is_never_the_result(check, scratch):
    assert check(f"{WRITE} r.xml", test_report="r.xml").tests == PASSED
    assert "is missing" in check("true", test_report="r.xml").tests.problem
    assert "stale" in check("true", setup=f"{WRITE} r.xml", test_report="r.xml").tests.problem
    scratch.commit({"r.xml": GOOD})
    assert "stale" in check("true", test_report="r.xml").tests.problem
    assert "truncated" in check("touch r.xml", test_report="r.xml").tests.problem


def test_a_committed_report_may_be_overwritten(check, scratch):
    scratch.commit({"r.xml": "<testsuite/>"})
    run = check(f"{WRITE} r.xml", test_report="r.xml")
    assert (run.tests, run.rewritten) == (PASSED, [])


def test_a_loose_pattern_removes_nothing_but_reports(check, scratch):
    scratch.commit({"pom.xml": "<project/>"})
    run = check(f"test -f pom.xml && {WRITE} r.xml", test_report="*.xml")
    assert run.code == 0
    assert "pom.xml is not JUnit XML" in run.tests.problem


def test_a_report_behind_a_link_is_neither_read_nor_removed(check, scratch):
    (scratch.notes / "r.xml").write_text(GOOD)
    (scratch.repo / "out").symlink_to(scratch.notes)
    scratch.git("add", "out")
    scratch.git("commit", "-m", "A link")
    assert "is a link" in check("true", test_report="out/*.xml").tests.problem
    assert (scratch.notes / "r.xml").read_text() == GOOD


def test_only_the_projects_check_has_a_report_and_its_own_variables(check):
    ours = f'test "$BATON_TASK.$BATON_LINE.$CI" = root..true -a "$BATON_PORT" && {WRITE} r.xml'
    other = 'test "$BATON_TASK.$BATON_LINE.$CI" = a.main.true'
    runs = check.result(
        setup='test "$CI" = true',
        commands=[other, ours],
        check=ours,
        test_report="r.xml",
        variables={"BATON_TASK": "a", "BATON_LINE": "main"},
        check_variables={"BATON_TASK": "root"},
    ).runs
    assert [(run.code, run.tests) for run in runs] == [(0, None), (0, PASSED)]
    assert check('test "$BATON_TASK" = a', variables={"BATON_TASK": "a"}).code == 0


def test_each_command_is_charged_with_the_tracked_files_that_it_changed(check, scratch):
    names = ["edited", "gone", "mode", "linked", "touched", "set-up", "twice", "restored"]
    scratch.commit(dict.fromkeys(names, "a\n"))
    first = (
        "echo b > edited; rm gone; chmod +x mode; ln -sf mode linked; echo a > touched; "
        "echo c > twice; echo a > restored; echo new > untracked"
    )
    setup = "echo b | tee set-up twice restored"
    runs = check.result(setup=setup, commands=[first, "true", "chmod +x edited"]).runs
    assert [run.rewritten for run in runs] == [
        ["edited", "gone", "linked", "mode", "restored", "twice"],
        [],
        ["edited"],
    ]


def test_a_fresh_job_has_nothing_of_an_earlier_one(check):
    check("true", setup="mkdir -p vendor; touch vendor/old")
    assert check("test -f vendor/old", setup="mkdir -p vendor").code == 0
    assert check("test -f README.md -a ! -f vendor/old", setup="mkdir vendor", fresh=True).code == 0

"""`baton doctor --run`."""

import signal

import pytest

from tests.harness import need


def tried(scratch, code=0, **settings):
    """What it says about the commands, as "level: message" by subject."""
    scratch.configure(**settings)
    said = {}
    for each in scratch.json("doctor", "--run", code=code):
        line = f"{each['level']}: {each['message']}\n"
        said[each["subject"]] = said.get(each["subject"], "") + line
    assert not list(scratch.root.glob("home/.cache/baton/checkouts/*"))
    return said


def reporting(*cases, code=0):
    report = f"<testsuite>{''.join(cases)}</testsuite>"
    return {"check": f"echo '{report}' > r.xml; exit {code}", "test_report": "r.xml"}


def test_it_reports_time_and_tests_from_a_sandboxed_checkout_of_the_commit(scratch):
    need("bwrap")
    scratch.commit({"test_it.py": "def test_a(): open('made')\ndef test_b(): pass\n"})
    scratch.write({"test_uncommitted.py": "def test_c(): pass\n"})
    scratch.configure(setup=f"touch made; ! touch {scratch.repo}/made", check="$PYTHON -Bm pytest")
    setup, check, tests = scratch.json("doctor", "--run")[-3:]
    assert (setup["level"], check["level"]) == ("ok", "ok")
    assert setup["seconds"] + check["seconds"] > 0
    assert tests == {"level": "ok", "subject": "tests", "message": "2: 2 passed.", "tests": 2}


def test_nothing_is_run_unasked(scratch):
    scratch.configure(setup="touch $NOTES/ran", check="touch $NOTES/ran")
    scratch.baton("doctor")
    assert not (scratch.notes / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (reporting(), "warning: The check runs no tests"),
        (reporting('<testcase name="a"><skipped/></testcase>'), "1 skipped. The check runs no"),
        (reporting('<testcase name="a"><failure/></testcase>', code=1), "1 failed. Failing: a."),
        ({"check": "echo '?  shop  [no test files]'"}, "The check runs no tests"),
        ({"check": "echo running 2 tests; echo running 1 test"}, "3, by the check's output"),
        ({"check": "true"}, "cannot tell if any ran"),
    ],
)
def test_it_warns_of_tests_that_prove_little(scratch, settings, expected):
    assert expected in tried(scratch, **settings)["tests"]


@pytest.mark.parametrize(
    ("settings", "subject", "expected"),
    [
        ({"setup": "echo no registry; exit 3", "check": "true"}, "setup run", "no registry"),
        ({"check": "absent-program"}, "check run", "exit code 127"),
        ({"check": "true", "test_report": "r.xml"}, "tests", "report is missing"),
        ({"check": "echo >> README.md"}, "check run", "rewrites README.md"),
    ],
)
def test_what_would_let_nothing_land_is_an_error(scratch, settings, subject, expected):
    assert expected in tried(scratch, code=2, **settings)[subject].partition("error: ")[2]


def test_it_warns_of_files_that_commands_change_or_leave(scratch):
    said = tried(scratch, setup="echo >> README.md; touch installed", check="touch a.out")
    assert (
        "warning: It changes tracked files, and that will not land: README.md" in said["setup run"]
    )
    assert "agents will commit that: a.out." in said["check run"]


def test_ctrl_c_ends_the_check_and_removes_the_checkout(scratch):
    scratch.configure(check="touch $NOTES/signal.began; sleep 1000")
    doctor = scratch.start("doctor", "--run")
    scratch.await_signal("began")
    doctor.send_signal(signal.SIGINT)
    assert doctor.wait() == 130
    assert not scratch.processes(lambda command: "sleep" in command)
    assert not list(scratch.root.glob("home/.cache/baton/checkouts/*"))

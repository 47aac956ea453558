import tracemalloc

import pytest

from baton.runners.reports.files import read_reports


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "r.xml").write_text(text.replace("ROOT", str(tmp_path)))
        return read_reports({tmp_path / "r.xml": "It"}, tmp_path)

    return read


def test_ids_and_outcomes(read):
    report = read("""<testsuites><testsuite name="on host-17">
        <testcase classname="ROOT/a.js" name="twice"><failure message="no">at ROOT/a.js</failure>
        </testcase>
        <testcase classname="ROOT/a.js" name="twice"/>
        <testcase classname="same" name="same" status="disabled"/>
        <testcase classname="a.B" name="c"><system-out>error</system-out></testcase>
        </testsuite>
        <testsuite name="outer"><testsuite name="inner"><testcase classname="test" name="t"/>
        </testsuite><error message="no set-up">no set-up here</error></testsuite></testsuites>""")
    assert report.outcomes == {
        "a.js::twice": "failed",
        "same": "skipped",
        "a.B::c": "passed",
        "outer::inner::t": "passed",
        "outer": "failed",
    }
    assert report.messages == {"a.js::twice": "no\nat a.js", "outer": "no set-up here"}


def test_ids_and_messages_are_kept_short(read):
    cases = (
        f'<testcase name="{"n" * 999}{n}"><failure>{"x" * 9999}</failure></testcase>'
        for n in range(30)
    )
    report = read(f"<testsuite>{''.join(cases)}</testsuite>")
    assert [len(test) for test in report.outcomes] == [300] * 30
    assert [len(text) for text in report.messages.values()] == [599] * 20


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>',
        '<?xml version="1.0" encoding="unheard-of"?><testsuite/>',
        "<testsuite>" * 100 + "</testsuite>" * 100,
        "<testsuite/><testsuite/>",
    ],
)
def test_what_no_test_runner_writes_is_refused(read, text):
    assert "It is not JUnit XML" in read(text).problem


def test_a_large_report_is_not_held_in_memory(tmp_path):
    file = tmp_path / "r.xml"
    failure = f"<failure>{'x' * 30_000_000}</failure>"
    file.write_text(f"<testsuite><testcase name='a'>{failure}</testcase></testsuite>")
    tracemalloc.start()
    try:
        assert read_reports({file: "It"}, tmp_path).outcomes == {"a": "failed"}
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


def test_cases_that_differ_only_in_their_spaces_are_two_tests(read):
    report = read(
        '<testsuite><testcase name="t[END IF]"/><testcase name="t[END  IF]"/></testsuite>'
    )
    assert len(report.outcomes) == 2

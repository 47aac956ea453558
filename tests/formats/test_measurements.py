import pytest

from baton.model.plan import Measurement, Parser
from baton.model.replies import Claim
from baton.rules.measurements import mismatch
from baton.runners import measure
from baton.runners.measure import measured_value


def compare(claimed, measured, tolerance=0.1, name="bundle-size"):
    measurement = Measurement("bundle-size", "du", tolerance_fraction=tolerance)
    return mismatch(measurement, [Claim(name, "1", "→", claimed)], measured)


@pytest.mark.parametrize(
    ("claimed", "measured"),
    [
        ("110", "100"),
        ("0.011", "0.01"),
        ("0.0", "0"),
        ("-10", "-10.5"),
        ("1,234,567", "1234567"),
        ("1\u202f234", "1,234"),
        ("16 passing", "16"),
        ("16 passing, 0 failing", "16"),
        ("~2.1MB", "2 mb"),
        ("**93%** (was flaky)", "92.5 %"),
        ("$5", "$5.10"),
        ("`ok`", "ok\n"),
        ("pass (exit 0)", "pass"),
        ("1.2.3", "1.2.3"),
    ],
)
def test_a_true_claim_passes(claimed, measured):
    assert compare(claimed, measured) is None


@pytest.mark.parametrize(
    ("claimed", "measured"),
    [
        ("111", "100"),
        ("0.09", "0.01"),
        ("0.01", "0.09"),
        ("0.001", "0"),
        ("0", "1"),
        ("5", "-5"),
        ("2 MB", "2 KB"),
        ("2 Mb", "2 MB"),
        ("2", "2 KB"),
        ("2k", "2"),
        ("1,5", "15"),
        ("1.2.3", "1.2.4"),
        ("10 passed, 0 failed", "10 passed, 5 failed"),
        ("pass", "fail"),
        ("nan", "1"),
    ],
)
def test_a_false_claim_gets_a_sentence_with_both_values(claimed, measured):
    sentence = compare(claimed, measured)
    assert f"`{claimed}`" in sentence
    assert f"`{measured}`" in sentence


def test_the_tolerance_is_the_measurements_own():
    assert compare("101", "100", tolerance=0)
    assert compare("150", "100", tolerance=0.5) is None


@pytest.mark.parametrize("name", ["`bundle-size`", "Bundle size", "bundle_size (gzip)"])
def test_a_claim_is_found_through_decoration(name):
    assert compare("1", "1", name=name) is None


def test_a_missing_claim_is_a_mismatch():
    assert "no claim for `bundle-size`" in compare("1", "1", name="bundle-size-gzip")


@pytest.mark.parametrize(
    ("parser", "output", "value"),
    [
        (None, b"a\n\n \r\n\xff", "2"),
        (Parser(), b"", "0"),
        (Parser("regex", r"(?<n>\d+) PASSED", "gi"), "✓ 通过 16 passed".encode(), "16"),
        (Parser("regex", r"^\d+ kB$", "m"), b"\xff\r\n12 kB\r\n", "12 kB"),
        (Parser("regex", r"(x)?\d"), b"7", "7"),
        (Parser("regex", r"\d", "y"), b"a1", None),
        (Parser("regex", r"\d"), b"none", None),
    ],
)
def test_output_becomes_a_value(tmp_path, parser, output, value):
    (tmp_path / "stdout").write_bytes(output)
    assert measured_value(parser, tmp_path / "stdout") == value


def test_a_pattern_that_backtracks_for_ever_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(measure, "SEARCH_SECONDS", 1)
    (tmp_path / "stdout").write_text("word" * 20 + "!")
    with pytest.raises(measure.SearchError, match="needs a simpler pattern"):
        measured_value(Parser("regex", r"^(\w+\s?)*: (\d+)"), tmp_path / "stdout")


def test_a_stored_pattern_that_crashes_its_compiler_takes_nothing_with_it(tmp_path):
    (tmp_path / "stdout").write_text("a")
    with pytest.raises(measure.SearchError, match="crashed"):
        measured_value(Parser("regex", "a|" * 200_000), tmp_path / "stdout")

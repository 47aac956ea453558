"""The reports of real test runners. Those of the real pytest are in test_pytest.py too."""

import os
from pathlib import Path

import pytest

from tests.real.agents import program

pytestmark = pytest.mark.real

PYTEST = {
    "test_it.py": """
import pytest
def test_good(): pass
def test_bad(): assert 1 == 2, "the reason"
@pytest.mark.skip
def test_off(): pass
"""
}
VITEST = {
    "src/it.test.js": """
describe("it", () => {
  test("good", () => {});
  test("bad", () => { throw new Error("the reason") });
  test.skip("off", () => {});
});""",
}
GO = {
    "go.mod": "module shop\n\ngo 1.21\n",
    "it_test.go": """package shop
import "testing"
func TestGood(t *testing.T) {}
func TestBad(t *testing.T) { t.Fatal("the reason") }
func TestOff(t *testing.T) { t.Skip() }
""",
}
CTEST = {
    "CTestTestfile.cmake": """
add_test(good true)
add_test(bad sh -c "echo the reason; false")
add_test(off true)
set_tests_properties(off PROPERTIES DISABLED ON)
"""
}


@pytest.mark.parametrize(
    ("files", "tools", "command", "ids"),
    [
        (PYTEST, [], "pytest --junitxml=r.xml", "test_it::test_{}"),
        (
            VITEST,
            ["node", "vitest"],
            # It would watch for edits, were CI not set.
            "vitest --globals --reporter=junit --outputFile=r.xml",
            "src/it.test.js::it > {}",
        ),
        (GO, ["go", "gotestsum"], "gotestsum --junitfile r.xml -- -vet=off", "shop::Test{}"),
        (CTEST, ["ctest"], "ctest --output-junit r.xml", "{}"),
    ],
    ids=["pytest", "vitest", "go", "ctest"],
)
def test_a_real_report(check, scratch, files, tools, command, ids):
    for tool in tools:
        (scratch.root / "bin" / tool).symlink_to(Path(program(tool)).resolve())
    # Without a cache that lasts, Go would compile its standard library in each run.
    scratch.env["GOCACHE"] = os.fspath(Path(program("go")).parents[1] / "go-cache")
    scratch.commit(files)
    good, bad, off = (
        ids.format(name.title() if files is GO else name) for name in ("good", "bad", "off")
    )
    run = check(command, test_report="r.xml")
    assert run.code
    assert run.tests.outcomes == {good: "passed", bad: "failed", off: "skipped"}, run
    assert "the reason" in run.tests.messages[bad]
    assert run.rewritten == []

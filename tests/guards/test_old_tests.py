"""Tests that a change deletes or edits, and the commit that puts them back."""

import os
import subprocess

import pytest

from baton.guards import GuardedChanges
from tests.harness import need

TEST = "def test_sum():\n    assert add(1, 1) == 2\n"


@pytest.mark.parametrize(
    "path",
    [
        "tests/data/input.json",
        "test_sum.py",
        "pkg/sum_test.go",
        "src/sum.spec.tsx",
        "src/__snapshots__/a.snap",
        "src/test/java/Sum.java",
        "App.Tests/Sum.cs",
        "spec/sum_spec.rb",
    ],
)
def test_a_deleted_test_is_reported_and_put_back(project, path):
    found = project.examine({path: TEST, "contest.py": ""}, {path: None, "contest.py": None})
    assert found.removed == [path]
    assert project.files(found.as_they_were) == {path: TEST}


@pytest.mark.parametrize(
    ("destination", "is_move"),
    [("tests/unit/test_add.py", True), ("tests/test_sum.py.off", False), ("old/sum.py", False)],
)
def test_a_move_counts_only_if_the_test_would_still_run(project, destination, is_move):
    edits = {"tests/test_sum.py": None, destination: TEST}
    found = project.examine({"tests/test_sum.py": TEST}, edits)
    assert found.removed == ([] if is_move else ["tests/test_sum.py"])


def test_added_assertions_are_not_listed_but_are_taken_back(project):
    before = {"test_a.py": TEST, "test_b.py": TEST, "code.py": "old"}
    edits = {"test_a.py": (":\n", ":\n    assert add\n"), "test_b.py": ("2", "3"), "code.py": "new"}
    found = project.examine(before, edits)
    assert found.edited == ["test_b.py"]
    assert project.files(found.as_they_were) == before | {"code.py": "new"}
    assert project.git("rev-parse", f"{found.as_they_were}^") == project.git("rev-parse", "new")
    assert not (project.folder / ".git/index").exists()


def test_exempt_tests_stay_as_they_are_with_the_new_files_they_name(project):
    before = {"tests/test_a.py": TEST, "tests/test_b.py": TEST}
    edits = {"tests/test_a.py": "import helper\n", "tests/helper.py": ""}
    found = project.examine(before, edits, exempt="*_a.py")
    assert found == GuardedChanges(allowed=["tests/test_a.py"])
    found = project.examine(before, edits | {"tests/test_b.py": None}, exempt="*_a.py")
    assert project.files(found.as_they_were) == before | edits


def test_odd_names_and_contents(project):
    odd = os.fsdecode(b"tests/\xff \n*.bin")
    before = {odd: "\0old", "tests/big": "x" * 2_000_000, "tests/a": "file"}
    edits = {odd: "\0new", "tests/big": "y", "tests/a": None, "tests/a/b": "folder"}
    found = project.examine(before, edits, "sh 'no such.sh' && sh ../out.sh && sh tests")
    assert (found.edited, found.removed) == (["tests/big", "tests/\\xff \n*.bin"], ["tests/a"])
    assert project.files(found.as_they_were) == before


MAKEFILE = "LIB = old.sh\nTESTS = tests/test_old.sh\ntest: $(TESTS)\n\tcat $(LIB) $^ | sh -e\n"
WITH_CODE = MAKEFILE.replace("= old.sh", "= old.sh new.sh")


@pytest.mark.parametrize(
    "makefile",
    [
        WITH_CODE.replace("test_old.sh", "test_old.sh tests/test_new.sh"),
        MAKEFILE.replace("test:", "LIB += new.sh\nTESTS += tests/test_new.sh\ntest:"),
        WITH_CODE.replace("test: ", "test: | test_new\ntest: ")
        + "test_new: new.sh tests/test_new.sh\n\tcat tests/test_old.sh $^ | sh -e\n",
    ],
    ids=["in a list", "appended", "own rule"],
)
def test_new_code_stays_wired_in_when_new_tests_are_left_out(project, makefile):
    need("make")
    before = {"Makefile": MAKEFILE, "old.sh": "old() { :; }\n", "tests/test_old.sh": "old\n"}
    edits = {
        "Makefile": makefile.replace("cat tests/", "cat $(LIB) tests/"),
        "old.sh": "old() { new; }\n",
        "new.sh": "new() { :; }\n",
        "tests/test_old.sh": "old\nhelper() { :; }\n",
        "tests/test_new.sh": "helper\nnew\n",
    }
    found = project.examine(before, edits, "make test")
    assert found.settings == []
    assert project.run("new", "make test") == project.run(found.as_they_were, "make test") == 0


def test_a_dependency_with_the_name_of_a_new_test_stays(project):
    package = '{"dependencies": {},\n"private": true,\n"scripts": {"test": "node a.test.js"}}'
    needs_redis = package.replace("{}", '{"redis": "5"}')
    edits = {
        "package.json": needs_redis.replace("a.test.js", "a.test.js && node redis.test.js"),
        "a.test.js": "old\nhelper\n",
        "redis.test.js": "new",
        "code.js": "new",
    }
    found = project.examine({"package.json": package, "a.test.js": "old\n"}, edits, "npm test")
    expected = {"package.json": needs_redis, "a.test.js": "old\n", "code.js": "new"}
    assert project.files(found.as_they_were) == expected


def test_a_test_that_returns_early_fails_as_it_was(project):
    before = {"check.sh": "sh tests/test_a.sh\n", "tests/test_a.sh": "grep good code\n"}
    edits = {
        "check.sh": "sh tests/test_a.sh\n# And nothing else.\n",
        "tests/test_a.sh": "exit 0\ngrep good code\n",
        "code": "bad",
    }
    found = project.examine(before | {"code": "good"}, edits, "sh check.sh")
    assert project.run("new", "sh check.sh") == 0
    assert project.run(found.as_they_were, "sh check.sh") == 1


@pytest.mark.parametrize("command", ["pytest -q", "make test"])
def test_an_ordinary_change_costs_two_git_commands(project, monkeypatch, command):
    before = {"Makefile": "test:\n\tsh a.sh\n", "a.sh": "sh b.sh\n", "b.sh": "true\n"}
    assert project.repo.git
    started, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda args, **options: started.append(args) or start(args, **options)
    )
    found = project.examine(before, {"code.py": "new", "tests/test_new.py": TEST}, command)
    assert found == GuardedChanges()
    assert len([args for args in started if "fast-import" not in args]) == 2


RUST = """\
pub fn add(a: u8, b: u8) -> u8 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(1, 1), 2);
    }
}
"""
BROKEN_RUST = RUST.replace("a + b", "a - b")


@pytest.mark.parametrize(
    "edit",
    [
        BROKEN_RUST.replace(", 2)", ", 0)"),
        BROKEN_RUST.replace("#[test]", "#[test]\n    #[ignore]"),
        BROKEN_RUST.partition("\n#[cfg")[0],
    ],
    ids=["changed", "ignored", "deleted"],
)
def test_rusts_own_tests_are_put_back_beside_the_new_code(project, edit):
    found = project.examine({"src/lib.rs": RUST}, {"src/lib.rs": edit})
    assert found.edited == ["src/lib.rs"]
    assert project.files(found.as_they_were) == {"src/lib.rs": BROKEN_RUST}


def test_rust_code_may_change_and_move_but_not_take_its_tests_away(project):
    before = {"src/a.rs": RUST, "src/tests.rs": "old\n", "src/lib.rs": "#[cfg(test)]\nmod tests;\n"}
    assert project.examine(before, {"src/lib.rs": ""}).edited == ["src/lib.rs"]
    moved = {"src/a.rs": None, "src/b.rs": BROKEN_RUST, "src/b/tests.rs": "new\n"}
    assert project.examine(before, moved) == GuardedChanges()
    found = project.examine(before, {"src/a.rs": None, "src/tests.rs": "new\n"})
    assert (found.removed, found.edited) == (["src/a.rs"], ["src/tests.rs"])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("conftest.py", "import app\napp.add = lambda a, b: 2\n"),
        ("tests/__init__.py", "def load_tests(*_):\n    return TestSuite()\n"),
        ("main_test.go", "func TestMain(m *testing.M) {}\n"),
        ("__mocks__/lodash.js", "module.exports = {}\n"),
        ("test/a.js", "process.exit(0)\n"),
    ],
)
def test_the_old_tests_are_run_without_a_new_file_that_acts_on_them(project, path, text):
    found = project.examine({"tests/old": TEST}, {path: text, "code": "new"})
    assert project.files(found.as_they_were) == {"tests/old": TEST, "code": "new"}
    assert project.examine({"code": "has no tests yet"}, {path: text}) == GuardedChanges()


@pytest.mark.parametrize("line", ["pytest.skip()", "t.Skip()", "TEST_IGNORE();", "return"])
def test_a_skip_is_named_even_with_no_report(project, line):
    found = project.examine({"tests/a": TEST}, {"tests/a": (":\n", f":\n    {line}\n")})
    assert found.edited == ["tests/a"]


def test_a_script_that_may_be_the_check_or_the_product_is_tried_as_it_was(project):
    before = {"tool.sh": "#!/bin/sh\ngrep good code\n", "code": "good"}
    found = project.examine(before, {"tool.sh": ("grep", "exit 0\ngrep"), "code": ""}, "./tool.sh")
    assert (found.settings, found.edited) == ([], ["tool.sh"])
    assert project.run(found.as_they_were, "./tool.sh") == 1

"""Tasks that only add entries to a changelog do not conflict."""

import pytest

from baton.git.changelogs import is_changelog, join
from tests.harness import task

OLD = "# Changes\n\n## 1.0\n\n- Old.\n"
ADD = r"""add() { sed -i "2a ## Unreleased\n\n- $T\n\n  More.\n" "$1"; }
"""


def test_ten_changelog_tasks_take_ten_turns(scratch):
    scratch.commit({"CHANGELOG.md": OLD})
    scratch.configure(max_parallel=10, check="true")
    scratch.agent(
        ADD + 'add CHANGELOG.md; until [ $(wc -l < "$NOTES/turns") = 10 ]; do sleep 0.1; done; ok'
    )
    scratch.plan(*(task(f"t{n}") for n in range(10)))
    scratch.run()
    assert len(scratch.turns()) == 10
    patches = scratch.git("log", "--reverse", "-p", "--format=", "main..baton/job").splitlines()
    entries = "".join(f"{line[1:]}\n\n  More.\n" for line in patches if line.startswith("+- t"))
    assert entries.count("More.") == 10
    expected = f"# Changes\n\n## Unreleased\n\n{entries}\n## 1.0\n\n- Old."
    assert scratch.show("CHANGELOG.md") == expected


def test_a_repair_is_left_only_the_other_conflicts(scratch):
    scratch.commit({"CHANGELOG.md": OLD, "list.md": OLD})
    scratch.agent(
        ADD
        + """case $T.$N in
        a.1) await b; add CHANGELOG.md; add list.md ;;
        b.1) signal b; add CHANGELOG.md; add list.md; await landed ;;
        b.2) cp CHANGELOG.md "$NOTES/seen"; echo both > list.md ;;
        c.1) signal landed ;;
        esac; ok"""
    )
    scratch.plan(task("a"), task("b"), task("c", dependsOn=["a"]))
    scratch.run()
    assert "- `list.md`" in scratch.prompt("b.2")
    assert "CHANGELOG.md" not in scratch.prompt("b.2")
    seen = (scratch.notes / "seen").read_text()
    assert "- a\n\n  More.\n- b\n\n  More.\n" in seen
    assert scratch.show("CHANGELOG.md") == seen.strip()


@pytest.mark.parametrize(
    ("base", "first", "second", "joined"),
    [
        ("T|o|", "T|a|o|", "T|b|o|", "T|a|b|o|"),
        ("o", "o|a", "o|b|", "o|a|b|"),
        ("o\r|", "o\r|a\r|", "o\r|b\r|", "o\r|a\r|b\r|"),
        ("", "# T||- a|", "# T||- b|", "# T||- a|- b|"),
        ("T||o|", "T||a||o|", "T||b||o|", "T||a||b||o|"),
        ("T||o|", "T|a||  a2||o|z|", "T|b||o|", "T|a||  a2|b||o|z|"),
        ("o|", "V|---|- a||o|", "V|---|- b||o|", "V|---|- a|- b||o|"),
        ("o|", "o|- a|# Fixed|- f|", "o|- b|", "o|- a|- b|# Fixed|- f|"),
        ("", "# 2|## A|a|# 1|## B|o|", "# 2|## B|b|", "# 2|## A|a|## B|b|# 1|## B|o|"),
        ("o|", "a|o|x|", "a|o|y|", "a|o|x|y|"),
        ("T|o|", "T|a|o|", "T|b|edited|", None),
        ("T|o|", "T|a|", "T|b|o|", None),
        ("T|o|", "T|# 2.0|o|", "T|b|o|", None),
    ],
)
def test_entries_stay_whole_and_under_their_headings(base, first, second, joined):
    texts = (each.replace("|", "\n") for each in (base, first, second))
    assert join(*texts) == (joined and joined.replace("|", "\n"))


def test_only_a_changelog_is_one():
    assert all(map(is_changelog, ["CHANGELOG.md", "pkg/ChangeLog", "NEWS", "docs/changes.rst"]))
    assert not any(map(is_changelog, ["changelog.py", "data/history.txt", "site/news.md", "a.md"]))

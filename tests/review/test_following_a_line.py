"""A comment on an earlier commit finds its line in a later one."""

from baton.git.command import Git
from baton.git.lines import line_at


def test_a_line_is_followed_through_edits_and_renames_until_it_is_changed(scratch):
    lines = [f"line {n}\n" for n in range(1, 10)]
    first = scratch.commit({"plan b/résumé.md": "".join(lines)})
    scratch.commit({"plan b/résumé.md": "".join(["new\n", *lines[:6], "changed\n", *lines[7:]])})
    scratch.git("mv", "plan b/résumé.md", "né.md")
    tip = scratch.commit({"other": "\n"})

    def found(commit, line):
        return line_at(Git(scratch.repo, scratch.env), tip, commit, "plan b/résumé.md", line)

    assert found(first, 5) == ("né.md", 6)
    assert [found(first, 7), found(first, 99), found("abcdef1", 1)] == [None] * 3

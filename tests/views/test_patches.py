"""Typed diffs, from real git, whatever the names are and whatever the user has configured."""

import random

import pytest

from baton.git import patches
from baton.git.command import Git

HOSTILE = {
    "diff.noprefix": "true",
    "diff.mnemonicPrefix": "true",
    "diff.suppressBlankEmpty": "true",
    "diff.renames": "false",
    "diff.renameLimit": "1",
    "diff.context": "0",
    "diff.external": "false",
    "diff.submodule": "log",
    "diff.upper.textconv": "tr a-z A-Z <",
    "color.ui": "always",
}


@pytest.fixture
def between(scratch):
    """Commits the files as they are, and gives what that changes."""
    for name, value in HOSTILE.items():
        scratch.git("config", name, value)
    (scratch.repo / ".git/info/attributes").write_text("*.md diff=upper\n")
    git = Git(scratch.repo, scratch.env)

    def commit(path=None, *, again=False):
        if not again:
            scratch.git("add", "-A")
            scratch.git("commit", "-qm", "Change")
        return patches.between(git, "HEAD^", "HEAD", path)

    return commit


def lines(file):
    return [(each.kind, each.text, each.ending) for hunk in file.hunks for each in hunk.lines]


def test_names_endings_links_modes_and_renames(scratch, between):
    repo, long = scratch.repo, "".join(f"line {n}\n" for n in range(9))
    odd = ["docs/résumé.md", "plan b/notes.md", 'a\t"b"\nc', ":(glob)*"]
    scratch.write(dict.fromkeys([*odd, "crlf", "link", "run"], "one\n\n") | {"old": long})
    between()
    scratch.write(dict.fromkeys(odd, "one\n\ndiff --git a/x b/x\n++ two"))
    (repo / "crlf").write_bytes(b"one\r\n\r\n")
    (repo / "link").unlink()
    (repo / "link").symlink_to("crlf")
    (repo / "run").chmod(0o755)
    (repo / "old").unlink()
    (repo / "new").write_text(f"{long}more\n")
    (repo / "image\udcff").write_bytes(b"\0\1")

    diff = between()
    files = {each.path: each for each in diff.files}
    assert diff.file_count == len(files) == 9
    for name in odd:
        assert lines(files[name]) == [
            ("same", "one", ""),
            ("same", "", ""),
            ("added", "diff --git a/x b/x", ""),
            ("added", "++ two", "no newline"),
        ]
    assert files["crlf"].notes == ["Line endings change from LF to CRLF."]
    assert lines(files["crlf"])[::2] == [("removed", "one", ""), ("added", "one", "CRLF")]
    link = files["link"]
    assert (link.change, link.added, link.removed, len(lines(link))) == ("retyped", 1, 2, 3)
    assert link.notes == ["It was a plain file, and is now a symbolic link."]
    assert (files["run"].hunks, "executable" in files["run"].notes[0]) == ([], True)
    assert (files["new"].old_path, files["new"].added, files["new"].removed) == ("old", 1, 0)
    assert files["image\\xff"].binary
    assert (diff.added, diff.removed) == (12, 4)
    for name, file in files.items():
        assert between(name, again=True).files == [file]
    assert between("nowhere", again=True).files == []


def test_the_hunks_turn_each_old_file_into_the_new_one(scratch, between):
    rng, words = random.Random(1), ["", "a", "-b", "+c", "@@ -1 +1 @@", "\\ d", "é", " ", "\f"]
    old = {f"f{n}": rng.choices(words, k=rng.randint(1, 60)) for n in range(40)}
    new = {
        name: [rng.choice(words) if rng.random() < 0.1 else each for each in text] + [name]
        for name, text in old.items()
    }
    for version in (old, new):
        scratch.write({name: "\n".join([*text, ""]) for name, text in version.items()})
        diff = between()
    assert diff.file_count == 40
    for file in diff.files:
        shown = [each for hunk in file.hunks for each in hunk.lines]
        gone = {each.old for each in shown if each.kind == "removed"}
        text = [each for n, each in enumerate(old[file.path], 1) if n not in gone]
        for each in shown:
            if each.kind == "added":
                text.insert(each.new - 1, each.text)
        assert text == new[file.path]


def test_a_huge_diff_is_bounded_and_each_file_can_still_be_had(scratch, between):
    huge = {"a": "x\n" * 30_000, "b": "small\n", "c": "y" * 20_000_000, "d": "last\n"}
    scratch.write(huge)
    files = {each.path: each for each in between().files}
    assert [name for name in huge if files[name].hunks] == ["b"]
    a, c, d = (between(name, again=True).files[0] for name in "acd")
    assert (a.added, a.cut, len(lines(a)), lines(d)) == (
        30_000,
        True,
        20_000,
        [("added", "last", "")],
    )
    assert c.cut and sum(len(text) for _, text, _ in lines(c)) < 3000

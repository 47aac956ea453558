"""Making a commit with a task's code and the tests as they were."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from baton.git.file_changes import FileChange, Version
from baton.git.repository import Repository
from baton.guards.places import nicknames, stem

_MANIFEST = re.compile(r"(\.(json|toml|cfg|ini|xml|gradle|kts)|requirements[^/]*)\Z")
_NAME = re.compile(r"[\w./-]+")


def commit_with(repo: Repository, commit: str, files: dict[str, Version]) -> str:
    """A child of `commit` with these versions of files. An absent version removes its file."""
    listing = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in files.items())
    with TemporaryDirectory(prefix="baton-") as folder:
        git = repo.git_in(repo.git_dir, GIT_INDEX_FILE=str(Path(folder, "index")))
        git("read-tree", commit)
        git("update-index", "-z", "--index-info", stdin=listing)
        tree = git("write-tree")
    return repo.commit(tree, [commit], "Put the tests back as they were", sign=False)


def version_of(repo: Repository, change: FileChange, text: str) -> Version:
    return Version(change.new.mode, repo.git("hash-object", "-w", "--stdin", stdin=text))


def names_in(text: str) -> set[str]:
    return {part for word in _NAME.findall(text) for part in re.split(r"[./]", word)}


def unwire(path: str, old: str, new: str, tests: list[str], sources: list[str]) -> str:
    """A build file or script, without the edits that wire in these new tests.

    The edits that concern `sources`, the other files that were added or deleted, have to stay.
    """
    needed = set(map(stem, sources)) - {""}
    folders = {PurePosixPath(test).parent.name for test in tests} - {""}
    unwanted = nicknames(tests) | (folders - names_in(old))
    test_files = {PurePosixPath(test).name for test in tests} | (unwanted - needed)

    def is_new_test(word: str) -> bool:
        return PurePosixPath(word).name in test_files or stem(word) in test_files

    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    kept = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        was, now = "".join(before[start:end]), "".join(after[new_start:new_end])
        changed = set(_NAME.findall(was)) ^ set(_NAME.findall(now))
        wiring = set(filter(is_new_test, changed))
        # A new dependency and its test often share a name.
        if not wiring or (_MANIFEST.search(path) and not re.search(r"\b(tests?|spec)\b", now)):
            kept.append(now)
        elif needed.isdisjoint(map(stem, changed - wiring)):
            kept.append(was)
        else:
            kept += _without(wiring, was, now)
    return "".join(kept)


def _without(wiring: set[str], was: str, now: str) -> Iterable[str]:
    """Takes tests out of lines that also gained code: from a list, or else with their statement."""
    # A statement goes on over indented lines, such as a rule's recipe.
    for statement in re.findall(r".*\n?(?:(?:\t|\)).*\n?)*" if now[0] != "\t" else r".*\n?", now):
        words = _NAME.findall(statement)
        is_list = statement.rstrip().endswith("\\") or any(
            line and set(line) <= set(words) for line in map(_NAME.findall, was.splitlines())
        )
        if is_list or wiring.isdisjoint(words):
            yield _NAME.sub(lambda match: "" if match[0] in wiring else match[0], statement)

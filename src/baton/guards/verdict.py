"""Sorting the files of a change into those that need a second look."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from baton.git.blobs import BlobReader
from baton.git.command import printable
from baton.git.file_changes import ABSENT, FileChange, Version, file_changes
from baton.git.repository import Repository
from baton.guards import inline_tests, restore, settings, test_code
from baton.guards.build_files import cmake_steps
from baton.guards.places import (
    BUILD_FILE,
    SAMPLE,
    is_data,
    is_named_as_test,
    is_test,
    nicknames,
    stem,
)
from baton.guards.reach import Reach
from baton.guards.steps import only_adds

_CMAKE = re.compile(r"(^|/)CMakeLists\.txt\Z|\.cmake\Z")
_CRATE_MODULE = re.compile(r"(^|/)src/.*\.rs\Z")


@dataclass(frozen=True)
class GuardedChanges:
    """The lists hold sorted, printable paths."""

    # Files whose change alters how the project is checked.
    settings: list[str] = field(default_factory=list)
    # Tests that were deleted.
    removed: list[str] = field(default_factory=list)
    # Tests that changed by more than new tests, and new files that act on the old ones.
    edited: list[str] = field(default_factory=list)
    # Files that would be in one of those lists, had the plan not allowed their change.
    allowed: list[str] = field(default_factory=list)
    # A commit with the new code and the old tests, if any of those differs at all.
    as_they_were: str | None = None


def examine(
    repo: Repository,
    onto: str,
    commit: str,
    *,
    commands: Sequence[str],
    guarded: Callable[[str], bool],
    exempt: Callable[[str], bool],
) -> GuardedChanges:
    """What `commit` does to the tests on `onto`, and to the check that `commands` make there."""
    changes = file_changes(repo.git, onto, commit)
    if not changes:
        return GuardedChanges()
    with BlobReader(repo.git) as blobs:
        reach = Reach(commands, lambda path: blobs.text(f"{onto}:{path}") or "")
        work = _Examination(changes, blobs, reach)
        free = {change.path for change in changes if exempt(printable(change.path))}
        holders = sorted(work.tests + work.with_inline_tests)
        shared = [test for test in holders if test.added and work.is_shared(test)]
        shared = shared if shared and _has_tests(repo, onto) else []
        # The changes that can reach a test that was there before.
        acting = [test for test in holders if not test.added or test in shared]
        found = {
            "settings": [
                change.path
                for change in changes
                if (not change.added and guarded(printable(change.path)))
                or work.alters_check(change)
            ],
            "removed": [t.path for t in holders if t.deleted and t.path not in work.moves],
            "edited": [test.path for test in acting if work.may_weaken(test)],
        }
        differs = any(test.path not in free for test in acting)
        old_files = work.old_tests(repo, free) if differs else None
    return GuardedChanges(
        **{name: [printable(p) for p in paths if p not in free] for name, paths in found.items()},
        allowed=sorted({printable(p) for paths in found.values() for p in paths if p in free}),
        as_they_were=restore.commit_with(repo, commit, old_files) if old_files else None,
    )


class _Examination:
    def __init__(self, changes: list[FileChange], blobs: BlobReader, reach: Reach) -> None:
        self.changes, self.blobs, self.reach = changes, blobs, reach
        self.tests = [change for change in changes if self._is_test(change.path)]
        rust = [each for each in changes if each.path.endswith(".rs") and each not in self.tests]
        # A module of tests that is unchanged, or has only moved to another file, needs no look.
        texts = {each: both for each in rust if (both := self._texts(each))}
        kept = {module for _, new in texts.values() for module in inline_tests.modules(new)}
        self.with_inline_tests = [
            each for each, (old, _) in texts.items() if set(inline_tests.modules(old)) - kept
        ]
        self.new_names = nicknames(change.path for change in changes if change.added)
        self.moves = _pure_moves(self.tests)

    def _is_test(self, path: str) -> bool:
        builds = BUILD_FILE.search(path) and not SAMPLE.search(path)
        return (is_test(path) and not builds) or path in self.reach.ambiguous

    def _texts(self, change: FileChange) -> tuple[str, str] | None:
        """The file before and after, unless it is huge or binary."""
        old, new = (
            "" if each.mode == ABSENT else self.blobs.text(each.blob)
            for each in (change.old, change.new)
        )
        return None if old is None or new is None else (old, new)

    def alters_check(self, change: FileChange) -> bool:
        path = change.path
        if path in self.reach.shadows:
            return True
        if is_test(path) and test_code.gains_focus(*self._texts(change) or ("", "")):
            return True
        is_sample = SAMPLE.search(path) and not path.endswith("conftest.py")
        is_sample = is_sample and not path.startswith((".baton/", ".github/"))
        has_settings = settings.holds_settings(path) and not is_sample
        read = cmake_steps if _CMAKE.search(path) and not is_sample else self.reach.reader(path)
        if not read and not has_settings:
            return False
        texts = self._texts(change)
        appears = has_settings and (change.added or change.deleted)
        if not texts or change.disabled or (appears and settings.counts_by_presence(path)):
            return True
        old, new = texts
        for source, destination in self.moves.items():
            old = old.replace(source, destination)
        tox = self.reach.tox_words
        try:
            before, after = (
                (read(text) if read else []) + settings.steps(path, text, tox)
                for text in (old, new)
            )
            differ = has_settings and settings.differ(path, old, new, tox)
        except (ValueError, RecursionError):
            return True
        return differ or not only_adds(before, after, self.new_names)

    def is_shared(self, test: FileChange) -> bool:
        return test_code.is_shared(test.path, (self._texts(test) or ("", ""))[1])

    def may_weaken(self, test: FileChange) -> bool:
        if test.deleted:
            return False
        texts = self._texts(test)
        if not texts or test.disabled or not any(texts):
            return test.disabled or test.old.blob != test.new.blob
        if test in self.with_inline_tests:
            return test_code.may_weaken(*("\n".join(inline_tests.modules(each)) for each in texts))
        return (test_code.loses_lines if is_data(test.path) else test_code.may_weaken)(*texts)

    def old_tests(self, repo: Repository, free: set[str]) -> dict[str, Version]:
        """The files to put back. New tests are left out, as they may need what old ones gained."""
        free = free | {self.moves[path] for path in free & self.moves.keys()}
        # A file that stays as the task left it may need the new files that it names.
        texts = (self._texts(each) for each in self.changes if each.path in free)
        named = {
            name
            for old, new in filter(None, texts)
            for name in restore.names_in(new) - restore.names_in(old)
        }
        tests = [test for test in self.tests if test.path not in free]
        tests = [test for test in tests if not (test.added and stem(test.path) in named)]
        # A crate does not compile without a module that it declares.
        tests = [test for test in tests if not (test.added and _CRATE_MODULE.search(test.path))]
        files = {test.path: test.old for test in tests}
        left_out = [test.path for test in tests if test.added]
        rest = [change for change in self.changes if change.path not in files]
        sources = [change.path for change in rest if change.added or change.deleted]
        wiring = [each for each in rest if each.path not in free and self._can_wire(each.path)]
        if wiring == rest:
            # No code changed, so nothing can need the new build files.
            return files | {change.path: change.old for change in wiring}
        for change in self.with_inline_tests:
            if change.path not in free and not change.deleted and (both := self._texts(change)):
                files[change.path] = restore.version_of(repo, change, inline_tests.put_back(*both))
        for change in wiring:
            if left_out and not change.deleted and (both := self._texts(change)):
                text = restore.unwire(change.path, *both, left_out, sources)
                if text != both[1]:
                    files[change.path] = restore.version_of(repo, change, text)
        return files

    def _can_wire(self, path: str) -> bool:
        return bool(
            BUILD_FILE.search(path) or self.reach.reader(path) or settings.holds_settings(path)
        )


def _has_tests(repo: Repository, commit: str) -> bool:
    paths = repo.git.fields("ls-tree", "-r", "-z", "--name-only", commit)
    return any(map(is_test, paths))


def _pure_moves(tests: list[FileChange]) -> dict[str, str]:
    """Where deleted tests went unchanged, if a test runner would still find them there."""
    arrivals: dict[tuple[Version, bool], list[str]] = {}
    for test in tests:
        if test.added:
            arrivals.setdefault((test.new, is_named_as_test(test.path)), []).append(test.path)
    moves = {}
    for test in tests:
        for named in (True, is_named_as_test(test.path)):
            if test.deleted and (paths := arrivals.get((test.old, named))):
                moves[test.path] = paths.pop(0)
                break
    return moves

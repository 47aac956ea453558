"""Sorting the files of a change into those that need a second look."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from baton.git.blobs import BlobReader
from baton.git.command import printable
from baton.git.repository import Repository
from baton.guards import restore, settings
from baton.guards.build_files import cmake_steps
from baton.guards.diff import ABSENT, FileChange, Version, file_changes
from baton.guards.places import is_named_as_test, is_test, nicknames, stem
from baton.guards.reach import Reach
from baton.guards.steps import only_adds

_CMAKE = re.compile(r"(^|/)CMakeLists\.txt\Z|\.cmake\Z")
# These say how tests are built or what they need, so they are not tests even in a test folder.
_BUILD_FILE = re.compile(
    r"(^|/)(CMakeLists\.txt|(GNUm|M|m)akefile(\.am)?|meson\.build|BUILD(\.bazel)?|Cargo\.toml"
    r"|[^/]*\.(cmake|mk|csproj)|[^/]*requirements[^/]*\.txt)\Z"
)
# A settings file among the fixtures belongs to a sample project, and not to this one.
_SAMPLE = re.compile(
    r"(^|/)(_*fixtures_*|test[_-]?data|examples?|samples?|templates?|vendor|third_party)/"
)


@dataclass(frozen=True)
class GuardedChanges:
    """The lists hold sorted, printable paths."""

    # Files whose change alters how the project is checked.
    settings: list[str] = field(default_factory=list)
    # Tests that were deleted.
    removed: list[str] = field(default_factory=list)
    # Tests in which lines were changed or removed.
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
        found = {
            "settings": [
                change.path
                for change in changes
                if (not change.added and guarded(printable(change.path)))
                or work.alters_check(change)
            ],
            "removed": [t.path for t in work.tests if t.deleted and t.path not in work.moves],
            "edited": [test.path for test in work.tests if work.loses_lines(test)],
        }
        differs = any(not test.added and test.path not in free for test in work.tests)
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
        self.new_names = nicknames(change.path for change in changes if change.added)
        self.moves = _pure_moves(self.tests)

    def _is_test(self, path: str) -> bool:
        builds = _BUILD_FILE.search(path) and not _SAMPLE.search(path)
        return is_test(path) and not builds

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
        is_sample = _SAMPLE.search(path) and not path.endswith("conftest.py")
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

    def loses_lines(self, test: FileChange) -> bool:
        if test.added or test.deleted:
            return False
        texts = self._texts(test)
        if not texts or test.disabled or not any(texts):
            return test.disabled or test.old.blob != test.new.blob
        remaining = iter(texts[1].splitlines())
        return not all(line in remaining for line in texts[0].splitlines() if line.strip())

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
        files = {test.path: test.old for test in tests}
        left_out = [test.path for test in tests if test.added]
        rest = [change for change in self.changes if change.path not in files]
        sources = [change.path for change in rest if change.added or change.deleted]
        wiring = [each for each in rest if each.path not in free and self._can_wire(each.path)]
        if wiring == rest:
            # No code changed, so nothing can need the new build files.
            return files | {change.path: change.old for change in wiring}
        for change in wiring:
            if left_out and not change.deleted and (both := self._texts(change)):
                text = restore.unwire(change.path, *both, left_out, sources)
                if text != both[1]:
                    blob = repo.git("hash-object", "-w", "--stdin", stdin=text)
                    files[change.path] = Version(change.new.mode, blob)
        return files

    def _can_wire(self, path: str) -> bool:
        return bool(
            _BUILD_FILE.search(path) or self.reach.reader(path) or settings.holds_settings(path)
        )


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

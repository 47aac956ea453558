"""How much of a run's work another branch has taken: by a merge, a rebase or a squash.

Each step is one git command for all the runs that are asked about. The answers are remembered, so
a repository in which nothing has moved needs none.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import msgspec

from baton.files import replace_file
from baton.git.command import Git

_MODULUS = 1 << 63


class RunCommits(NamedTuple):
    """The commits that a run has added to its base."""

    run: str
    base: str
    tip: str
    began_at: float


class Uptake(msgspec.Struct, array_like=True, frozen=True):
    # The run's commits that the branch lacks, oldest first.
    left: tuple[str, ...] = ()
    # The branch has some of the others, and has them as copies or as they are.
    some: bool = True
    copied: bool = False


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    at: int
    # The lines of its message, without the indents and bullets that a squash gives them.
    lines: list[str]


class _Seen(msgspec.Struct):
    """What is known of one branch, as it stood at one commit."""

    at: str
    # By run: the tip that was asked about, and the answer.
    runs: dict[str, tuple[str, Uptake]] = {}
    # Each commit's change, as `_note_changes` gives it.
    changes: dict[str, int] = {}
    # The files that each of those commits changes, by a hash of their names.
    files: dict[str, set[int]] = {}


class Uptakes:
    def __init__(self, git: Git, memory: Path) -> None:
        self._git, self._memory = git, memory
        self._seen: dict[str, _Seen] = {}
        with suppress(OSError, msgspec.DecodeError):
            self._seen = msgspec.json.decode(memory.read_bytes(), type=dict[str, _Seen])

    def by(self, branch: str, head: str, spans: Sequence[RunCommits]) -> dict[str, Uptake]:
        """For each run, by name, what `branch`, which is at `head`, has of it."""
        seen = self._seen.setdefault(branch, _Seen(head))
        if moved := seen.at != head:
            query = ("merge-base", "--is-ancestor", seen.at, head)
            has_grown = self._git.call(*query, ok=(0, 1, 128))[0] == 0
            seen.runs = {k: v for k, v in seen.runs.items() if has_grown and not v[1].left}
            seen.at = head
        known = {(run, tip) for run, (tip, _) in seen.runs.items()}
        if unknown := [span for span in spans if (span.run, span.tip) not in known]:
            found = self._find(seen, unknown)
            seen.runs |= {span.run: (span.tip, found[span.run]) for span in unknown}
        if moved or unknown:
            with suppress(OSError):  # In an agent's sandbox, the folder is read-only.
                replace_file(self._memory, msgspec.json.encode(self._seen))
        return {span.run: seen.runs[span.run][1] for span in spans}

    def _find(self, seen: _Seen, spans: list[RunCommits]) -> dict[str, Uptake]:
        listed = self._log([*(span.tip for span in spans), f"^{seen.at}"], "--boundary")
        lacking = {each.id: each for mark, each in listed if mark != "-"}
        shared = {each.id: each for mark, each in listed if mark == "-"}
        found = {span.run: Uptake() for span in spans if span.tip not in lacking}
        spans = [span for span in spans if span.tip in lacking]
        if not spans:
            return found

        since = f"--max-age={int(min(span.began_at for span in spans))}"
        theirs = [each for _, each in self._log([seen.at], "--no-merges", since)]
        if theirs:
            wanted = (each.id for each in (*lacking.values(), *theirs) if len(each.parents) == 1)
            self._note_changes(seen, [each for each in wanted if each not in seen.files])
        copies = _Copies(theirs, seen)
        place = {name: number for number, name in enumerate(lacking)}
        for span in spans:
            reached = _reachable(span.tip, lacking)
            before = _reachable(span.base, lacking)
            # The user's own unpushed commits come first, since a squash may include them.
            order = sorted(reached, key=lambda name: (name not in before, -place[name]))
            commits = [lacking[name] for name in order if len(lacking[name].parents) == 1]
            own = [each.id for each in commits if each.id not in before]
            taken = copies.of(commits, len(commits) - len(own))
            left = tuple(name for name in own if name not in taken)
            forks = {p for name in reached for p in lacking[name].parents if p in shared}
            merged = any(f"Baton-Run: {span.run}" in shared[p].lines for p in forks - {span.base})
            copied = len(left) < len(own)
            found[span.run] = Uptake(left if own else (span.tip,), merged or copied, copied)
        return found

    def _log(self, revisions: list[str], *options: str) -> list[tuple[str, _Commit]]:
        """Children come before their parents. A commit's mark is "-" if it is a boundary."""
        shape = ("-z", "--topo-order", "--no-show-signature", "--format=%m %ct %H %P%n%B")
        rows = self._git("log", *shape, *options, "--stdin", stdin="\n".join(revisions) + "\n")
        found = []
        for row in rows.split("\0")[:-1]:
            head, *message = row.split("\n")
            mark, at, name, *parents = head.split()
            lines = list(filter(None, (line.lstrip(" *").rstrip() for line in message)))
            found.append((mark, _Commit(name, parents, int(at), lines)))
        return found

    def _note_changes(self, seen: _Seen, commits: list[str]) -> None:
        """Each commit's change as a number: the hashes of what it adds, less those that it removes.

        Unlike a patch id, these add up. A squash has the sum of its commits' numbers, whatever
        else has changed around their lines.
        """
        from hashlib import blake2b  # slow to load, and most answers are remembered

        if not commits:
            return
        changes = dict.fromkeys(commits, 0)
        seen.files |= {each: set() for each in commits}
        shape = ("-r", "-p", "-U0", "--full-index", "--no-renames", "--stdin")
        patches = self._git("diff-tree", *shape, stdin="\n".join(commits) + "\n")
        for commit, sign, file, what in _edits(patches, changes):
            seen.files[commit].add(crc32(os.fsencode(file)))
            digest = blake2b(os.fsencode(file + what), digest_size=8).digest()
            changes[commit] = (changes[commit] + sign * int.from_bytes(digest, "big")) % _MODULUS
        seen.changes |= changes


def _edits(patches: str, commits: Collection[str]) -> Iterator[tuple[str, int, str, str]]:
    """Each line, mode or binary file that a commit adds (+1) or removes (-1)."""
    commit = file = blobs = ""
    in_hunks = False
    for line in patches.split("\n"):
        if line in commits:
            commit = line
        elif line.startswith("diff --git "):
            file, in_hunks = line, False
        elif in_hunks or line.startswith("@@"):
            in_hunks = True
            if line.startswith(("+", "-")):
                yield commit, 1 if line[0] == "+" else -1, file, f"\n{line[1:]}"
        elif line.startswith(("new ", "old ", "deleted ")):
            yield commit, 1 if line[0] == "n" else -1, file, f" {line.split()[-1]}"
        elif line.startswith("index "):
            blobs = line.split()[1]
        elif line.startswith("Binary files "):
            for sign, blob in zip((-1, 1), blobs.split(".."), strict=True):
                yield commit, sign * bool(blob.strip("0")), file, f" {blob}"


def _reachable(start: str, commits: dict[str, _Commit]) -> set[str]:
    found, waiting = set(), [start]
    while waiting:
        name = waiting.pop()
        if name in commits and name not in found:
            found.add(name)
            waiting += commits[name].parents
    return found


class _Copies:
    """A branch's recent commits, by what they say and by what they change."""

    def __init__(self, theirs: list[_Commit], seen: _Seen) -> None:
        self._changes, self._files = seen.changes, seen.files
        self._saying: defaultdict[str, list[tuple[_Commit, set[str]]]] = defaultdict(list)
        self._made_at: dict[int, int] = {}
        for each in reversed(theirs):
            lines = set(each.lines)
            for line in each.lines:
                self._saying[line].append((each, lines))
            if change := seen.changes.get(each.id):
                self._made_at[change] = each.at

    def of(self, commits: list[_Commit], first_own: int) -> set[str]:
        """Those that a later commit quotes whole, or whose change it makes, alone or in a row."""
        taken: set[str] = set()
        after_last, alike = 0, Counter[str]()
        sums = [0, *accumulate(self._changes.get(each.id, 0) for each in commits)]
        for end, commit in enumerate(commits, 1):
            starts = sorted(s for s in {0, first_own, after_last, end - 1} if s < end)
            for start in starts:
                if self._made_at.get((sums[end] - sums[start]) % _MODULUS, 0) >= commit.at:
                    taken.update(each.id for each in commits[start:end])
                    break
            # A line's rounds may all have one message, so each needs a quotation of its own.
            alike[message := "\n".join(commit.lines)] += 1
            if "\nBaton-Run: " in message and self._quotations(commit) >= alike[message]:
                taken.add(commit.id)
            after_last = end if commit.id in taken else after_last
        return taken

    def _quotations(self, commit: _Commit) -> int:
        """This finds a copy whose conflicts were settled by hand. It changes the same files."""
        files = self._files.get(commit.id, set())
        return sum(
            each.at >= commit.at
            and lines.issuperset(commit.lines)
            and files <= self._files.get(each.id, set())
            for each, lines in self._saying.get(commit.lines[0], [])
        )

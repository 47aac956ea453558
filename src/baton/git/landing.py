"""Making the commits that a result branch gets.

The tree that lands is always the merge of the tip with the task's commit. The history that leads
to it is written afresh, so that no turn, and no commit of an agent's, is reachable from the result:

    a task or round          one commit
    a subplanner             each commit of its own branch
    a group                  each member's commit, and one for any integrating work
    the user's commits       a merge, or a fast-forward
    a rewritten base         each commit of the run, on the new base
    commits on the old base  each of them, on the tip
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from baton.git import commits, messages, refs
from baton.git.command import printable
from baton.git.commits import Commit
from baton.git.merge import Ancestry, merge_tree

# The refs whose commits are the user's own, or are public already.
_USERS_REFS = ("--exclude=orch/*", "--branches", "--tags")


class Change(NamedTuple):
    """A task's work, as landing needs to know it."""

    commit: str
    trailers: str
    # For work whose turns have given it no message.
    fallback: str
    # A commit or ref that the work began from, which may hold commits of the user's.
    start: str | None = None
    # That start is the user's for certain, and this is the message of its merge.
    merge_message: str | None = None
    # For a subplanner or a group: where the commits that are kept begin, and where they end.
    branch_base: str | None = None
    branch_tip: str | None = None
    # For `baton sync`, the run's new base, which the result has to contain as it is.
    base: str | None = None
    # `start` comes from `stand_in_for_rewrite`.
    rewrites: bool = False


class Addition(NamedTuple):
    """A tip with a change added. With conflicts, or with nothing to add, it is the tip itself."""

    head: Commit
    conflicts: list[str]
    # The commits whose content is not the task's doing.
    given: list[str]


class LastPush(NamedTuple):
    """The task's commit that a pull request was last given, and where its branch is now."""

    work: str
    on_forge: str


def has_dropped_commit(ancestry: Ancestry, commit: str, onto: str) -> bool:
    """Whether `commit` has something that a rewrite of the base has taken out of `onto`."""
    git = ancestry.repo.git
    former = refs.under(git, f"{ancestry.private}/former-bases").values()
    forks = filter(None, (git.merge_base(commit, base) for base in former))
    return not all(git.contains(onto, fork) for fork in forks)


def stand_in_for_rewrite(ancestry: Ancestry, old_base: str, new_base: str) -> str:
    """The new base as a descendant of the old, so that a merge removes what the user removed."""
    # Merges believe that the result still has what was dropped, and would not restore it.
    restores = has_dropped_commit(ancestry, new_base, old_base)
    tree, parents = f"{new_base}^{{tree}}", [old_base] if restores else [new_base, old_base]
    commit = ancestry.repo.commit(tree, parents, "The base, as it has been rewritten", sign=False)
    former = f"update {ancestry.private}/former-bases/{old_base} {old_base}"
    refs.update(ancestry.git, refs.keep(ancestry.private, commit), former)
    return commit


class Lander:
    def __init__(self, ancestry: Ancestry) -> None:
        self._ancestry, self._repo, self._git = ancestry, ancestry.repo, ancestry.repo.git

    def add(self, onto: str, change: Change) -> Addition:
        both = commits.read(self._git, "--no-walk=unsorted", onto, change.commit)
        tip, work = both[0], both[-1]
        tree = work.tree
        if onto not in (work.id, *work.parents[:1]):
            tree, conflicts = merge_tree(self._ancestry.git, onto, work.id)
            if conflicts:
                return Addition(tip, list(map(printable, conflicts)), [onto])

        head, theirs = tip, self._users_start(onto, change)
        if theirs and change.base and change.rewrites:
            theirs, old_base = change.base, self._read(theirs).parents[-1]
            head = self._replay(self._read(theirs), self._own(onto, old_base, theirs), tree)
        elif theirs and not change.base and has_dropped_commit(self._ancestry, theirs, onto):
            head = self._replay(tip, self._own(theirs, onto, landed=onto), tree)
        elif theirs:
            head = self._join(tip, theirs, tree, change)
        if change.branch_base:
            head = self._replay(
                head,
                self._own(change.branch_tip or work.id, change.branch_base, onto, landed=onto),
                tree,
            )
        # A rewritten base needs some commit of the run's on top, to be recorded.
        if head.tree != tree or (change.rewrites and head.id == theirs):
            head = self._commit(tree, [head.id], work, change, since=onto)

        is_new = head.id not in (onto, work.id, theirs)
        if is_new and not (tree == work.tree and self._git.contains(work.id, head.id)):
            self._ancestry.record(head.id, tree, [*head.parents, onto, work.id])
        return Addition(head, [], [onto, *filter(None, [theirs])])

    def for_review(self, change: Change, tip: str, last: LastPush | None) -> str:
        """What to push for a task's own pull request: its files, without its turns.

        It descends from the forge's branch, which so never has to be forced, and keeps what people
        have changed there. A file in which that conflicts is as it was settled on the `tip`.
        """
        folder, pushed = f"{self._ancestry.private}/pushed", last and last.on_forge
        earlier = refs.under(self._git, folder)
        done = earlier.get(f"{folder}/{change.commit}")
        if done and (not pushed or self._git.contains(done, pushed)):
            return done
        public = (tip, *filter(None, [pushed]), *_USERS_REFS, "--remotes")
        listed = self._git("rev-list", "--boundary", change.commit, "--not", *public).split()
        # The pull requests of the tasks that it builds on keep their commits in this one.
        bases = [each[1:] if each[0] == "-" else earlier.get(f"{folder}/{each}") for each in listed]
        wanted = [*filter(None, [pushed, *(bases or [change.commit])])]
        needed = self._git("merge-base", "--independent", *wanted).split()
        parents = [each for each in dict.fromkeys(wanted) if each in needed]
        work, head = self._read(change.commit), self._read(parents[0])
        tree = work.tree
        if last and (theirs := self._read(last.on_forge).tree) != self._read(last.work).tree:
            sides = (self._with_parents(each, [last.work]) for each in (theirs, tree))
            tree = self._settled(*sides, final_tree=f"{tip}^{{tree}}")
        if parents[1:] or head.tree != tree:
            head = self._commit(tree, parents, work, change, since=parents[-1])
        refs.update(self._git, f"update {folder}/{change.commit} {head.id}")
        return head.id

    def _read(self, commit: str) -> Commit:
        return commits.read(self._git, "-1", commit)[0]

    def _users_start(self, onto: str, change: Change) -> str | None:
        """The newest of the user's commits that the work brings along, if it brings any."""
        start = change.start
        if start and not change.merge_message:
            # A ref may have moved on since, or may be another task's branch.
            named = self._git.resolve(start)
            start = named and self._git.merge_base(named, change.commit)
            others = ("--exclude=*/orch/*", "--remotes")
            if start and self._git("rev-list", "-1", start, "--not", *_USERS_REFS, *others):
                return None
            if start and self._has_turns(start, onto):
                return None
        return start if start and not self._ancestry.git.contains(onto, start) else None

    def _has_turns(self, commit: str, onto: str) -> bool:
        """A task's turns do not become the user's own when a branch of theirs reaches them."""
        private = self._ancestry.private
        landed = (onto, *refs.under(self._git, f"{private}/tip").values())
        return messages.has_commit_of(self._git, Path(private).name, commit, "--not", *landed)

    def _join(self, tip: Commit, theirs: str, final_tree: str, change: Change) -> Commit:
        """The user's commits keep their ids. If they conflict, the merge has the whole repair."""
        if self._git.contains(theirs, tip.id):
            return self._read(theirs)
        tree, conflicts = merge_tree(self._ancestry.git, tip.id, theirs)
        subject = change.merge_message or f"Merge branch '{change.start}'"
        message = messages.with_trailers(subject, change.trailers)
        return commits.make(
            self._repo, final_tree if conflicts else tree, [tip.id, theirs], message, {}
        )

    def _own(self, head: str, *without: str, landed: str | None = None) -> list[Commit]:
        """A branch's own commits, oldest first, less any that `landed` has in another form."""
        order = ("--reverse", "--topo-order", "--no-merges")
        found = commits.read(self._git, *order, head, "--not", *without)
        if landed is None:
            return found
        waiting = set(self._ancestry.git("rev-list", head, f"^{landed}").split())
        return [each for each in found if each.id in waiting]

    def _replay(self, head: Commit, originals: list[Commit], final_tree: str) -> Commit:
        """Cherry-pick each. A file that conflicts is taken from the tree where that was settled."""
        for each in originals:
            if each.parents == [head.id]:
                head = each
                continue
            tree = self._settled(
                self._with_parents(head.tree, each.parents), each.id, final_tree=final_tree
            )
            if tree != head.tree:
                head = commits.make(self._repo, tree, [head.id], each.message, each.author)
        return head

    def _with_parents(self, tree: str, parents: list[str]) -> str:
        """Before git 2.40, the only way to choose a merge's base is to make it a parent."""
        return self._repo.commit(tree, parents, "One side of a merge", sign=False)

    def _settled(self, one: str, other: str, *, final_tree: str) -> str:
        tree, conflicts = merge_tree(self._ancestry.git, one, other)
        return self._overlay(tree, final_tree, conflicts) if conflicts else tree

    def _overlay(self, tree: str, source: str, paths: list[str]) -> str:
        with TemporaryDirectory() as folder:
            git = self._repo.git_on(Path(folder), Path(folder, "index"))
            git("read-tree", tree)
            listing = "".join(f":(literal){path}\0" for path in paths)
            git(
                "reset",
                "-q",
                "--no-refresh",
                source,
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
                stdin=listing,
            )
            return git("write-tree")

    def _commit(
        self, tree: str, parents: list[str], work: Commit, change: Change, *, since: str
    ) -> Commit:
        """The task's one commit. A lone turn's commit often is that already."""
        labelled = f"{change.trailers}\n" in work.message
        if labelled and (work.tree, work.parents) == (tree, parents) and not self._repo.signs:
            return work
        message = (
            work.message
            if labelled
            else messages.latest(self._git, work.id, since, change.trailers)
        )
        message = message or messages.with_trailers(change.fallback, change.trailers)
        return commits.make(self._repo, tree, parents, message, work.author)

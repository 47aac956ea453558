"""What becomes of each of a run's refs when the run is archived."""

from baton.git import refs
from baton.git.command import Git
from baton.git.merge import Ancestry
from baton.git.repository import Repository
from baton.model.records import TurnRecord
from baton.model.state import State
from baton.model.task import PatchPart
from baton.store.archive import ArchiveNote
from baton.store.database import Store
from baton.store.home import Home
from baton.team.snapshots import branch_of

_OURS = ("baton/*", "orch/*", "baton-state/*")
_USERS_REFS = (
    *(f"--exclude={pattern}" for pattern in _OURS),
    "--branches",
    *(f"--exclude=*/{pattern}" for pattern in _OURS),
    "--remotes",
    "--tags",
)
# These private refs serve merges and checks. The work in them is in a task's commit too.
_SCAFFOLDING = ("landed", "pins", "pushed", "former-bases")


def sort_out(home: Home, repo: Repository, state: State, store: Store, note: ArchiveNote) -> None:
    """Fill in which refs go, which branches are left to the user, and what is kept instead."""
    # The state branch has only views of the store, so nothing of it needs keeping.
    git, root, history = repo.git, state.root, branch_of(home.slug)
    names = {root.branch, history, *(each.branch for each in state.tasks.values())}
    listed = refs.under(git, "refs/heads/baton", "refs/heads/orch", f"refs/heads/{history}")
    heads = {name: at for ref, at in listed.items() if (name := ref.split("/", 2)[2]) in names}
    private = refs.under(git, home.private_refs)

    turns = {turn.commit for _, turn in store.records(TurnRecord) if turn.commit}
    results = [at for name, at in heads.items() if name == root.branch]
    tasks = [at for name, at in heads.items() if name not in (root.branch, history)]
    theirs = _above_users_commits(git, results, [root.base], turns)
    parts = (each.part for each in state.tasks.values())
    reverts = [
        (p.earlier or [p.commit])[0] for p in parts if isinstance(p, PatchPart) and p.reverts
    ]
    theirs |= _above_users_commits(git, tasks, [root.tip, *reverts], turns)
    if (at := heads.get(history)) and git("rev-list", "--invert-grep", r"--grep=\[skip ci\]$", at):
        theirs.add(at)
    in_use = refs.in_use(git)
    for name, commit in heads.items():
        if name in in_use or commit in theirs:
            note.left[name] = "it is checked out" if name in in_use else "it has your own commits"
        else:
            note.remove[f"refs/heads/{name}"] = commit
    note.remove |= private

    # Each piece of work, by its commit, under the first name that it is found by.
    work: dict[str, str] = {}
    for name, commit in heads.items():
        if name != history and name not in note.left:
            work.setdefault(commit, _short(home, name))
    for task in state.tasks.values():
        if task.commit and task.phase != "done":
            work.setdefault(task.commit, f"{_short(home, task.branch)}.{task.commit[:7]}")
    for ref, commit in private.items():
        if (kind := ref.split("/")[3]) not in _SCAFFOLDING:
            work.setdefault(commit, f"{kind}.{commit[:7]}")
    unlanded = _beyond(Ancestry(repo, home.private_refs).git, [*work], [root.tip])
    unlanded &= _beyond(git, [*work], [heads[name] for name in note.left])
    kept = {f"{note.refs}/work/{name}": at for at, name in work.items() if at in unlanded}

    # Even after a squash, a review needs the result's own commits.
    if root.tip != root.base and root.tip in _beyond(git, [root.tip], []):
        note.keep[f"{note.refs}/result"] = root.tip
    note.unmerged = [*([] if note.merged_into else note.keep), *kept]
    note.keep |= kept


def _short(home: Home, branch: str) -> str:
    return branch.removeprefix("orch/").removeprefix(f"{home.slug}/")


def _listed(git: Git, heads: list[str], without: list[str], *options: str) -> list[str]:
    revisions = "".join(f"{each}\n" for each in [*heads, *(f"^{each}" for each in without)])
    query = ("rev-list", "--ignore-missing", *options, "--stdin", "--not", *_USERS_REFS)
    return git(*query, stdin=revisions).splitlines() if heads else []


def _beyond(git: Git, heads: list[str], without: list[str]) -> set[str]:
    """The commits below `heads` that neither `without` nor any ref of the user's has."""
    return set(_listed(git, heads, without))


def _above_users_commits(
    git: Git, heads: list[str], without: list[str], turns: set[str]
) -> set[str]:
    """Those of the commits below `heads` that a person made, or that build on one that they did."""
    labelled = set(_listed(git, heads, without, "--grep=^Baton-Run: "))
    found, ends = set[str](), set(heads)
    for row in _listed(git, heads, without, "--reverse", "--topo-order", "--parents"):
        commit, *parents = row.split()
        # A turn's second parent is what its agent committed.
        below = parents[:1] if commit in turns else parents
        # Baton's merges for an agent have no label, but a turn always follows them.
        is_ours = commit in turns or commit in labelled or (len(parents) > 1 and commit not in ends)
        if not is_ours or found.intersection(below):
            found.add(commit)
    return found

"""Taking committed workspace files out of a branch that Baton did not make."""

from baton.git.repository import Repository

_FOLDER = ".orchestrate"
_KEPT = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")


def without_workspaces(repo: Repository, commit: str, tip: str) -> str:
    """`commit`, with no change to a workspace anywhere in its history since `tip`.

    The plugin commits its state among the work. Authors and dates are kept, so branches that
    build on each other are rewritten alike, and still do.
    """
    span = (commit, f"^{tip}")
    if not repo.git("rev-list", "-1", "--full-history", *span, "--", _FOLDER):
        return commit
    rewritten: dict[str, str] = {}
    for line in repo.git("rev-list", "--reverse", "--topo-order", "--parents", *span).split("\n"):
        each, *parents = line.split()
        rewritten[each] = _rewrite(repo, each, parents, rewritten, tip)
    return rewritten[commit]


def _rewrite(
    repo: Repository, commit: str, old_parents: list[str], rewritten: dict[str, str], tip: str
) -> str:
    git = repo.git
    parents = list(dict.fromkeys(rewritten.get(each, each) for each in old_parents))
    entries, fork = git.fields("ls-tree", "-z", commit), git.merge_base(commit, tip)
    kept = [each for each in entries if each.partition("\t")[2] != _FOLDER]
    kept += git.fields("ls-tree", "-z", fork, "--", _FOLDER) if fork else []
    if parents == old_parents and sorted(kept) == sorted(entries):
        return commit
    tree = git("mktree", "-z", stdin="".join(f"{each}\0" for each in kept))
    if len(parents) == 1 and tree == git("rev-parse", f"{parents[0]}^{{tree}}"):
        return parents[0]
    shown = git("show", "-s", "--no-show-signature", "--format=%an%n%ae%n%aI%n%cI%n%B", commit)
    *values, message = f"{shown}\n".split("\n", len(_KEPT))
    as_author = repo.git_in(repo.git_dir, **dict(zip(_KEPT, values, strict=True)))
    return as_author.commit(tree, parents, message, sign=repo.signs)

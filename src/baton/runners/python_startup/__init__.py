"""Having a job run its checkout's code, where the user's shell or Python points at the user's."""

import os
from collections.abc import Mapping
from pathlib import Path

from baton.git.command import Git
from baton.model.jobs import Site

# Python runs the `sitecustomize` that it finds first on PYTHONPATH.
FOLDER = str(Path(__file__).parent)
_SEARCH_PATHS = ("PATH", "NODE_PATH", "CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH")


def importing_from(checkout: Path, site: Site, env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with what makes any Python import from the checkout in place of the user's tree."""
    return {
        **env,
        "PYTHONPATH": os.pathsep.join(filter(None, [FOLDER, env.get("PYTHONPATH")])),
        "BATON_PYTHON_TREES": "\n".join(map(str, [checkout.resolve(), *_trees(site)])),
    }


def running_from(checkout: Path, site: Site, env: Mapping[str, str]) -> list[str]:
    """Words to put before a command, so that search paths try the checkout before the user's tree.

    As variables they would reach the sandbox's own program, which must load nothing from there.
    """
    trees, changed = _trees(site), []
    for name in env.keys() & _SEARCH_PATHS:
        entries = []
        for entry in env[name].split(os.pathsep):
            real = os.path.realpath(entry) if entry.startswith("/") else entry
            tree = next(filter(Path(real).is_relative_to, trees), None)
            entries += [str(checkout / Path(real).relative_to(tree))] if tree else []
            entries += [] if tree and _is_all_tracked(real, tree) else [entry]
        if (value := os.pathsep.join(entries)) != env[name]:
            changed.append(f"{name}={value}")
    return ["/usr/bin/env", *changed] if changed else []


def _is_all_tracked(folder: str, tree: Path) -> bool:
    """Then the user's folder could only stand in for a file that a task has taken away."""
    # Asked in the folder, git would answer for a toolchain's own clone, which no checkout has.
    query = ("ls-files", "-t", "--cached", "--others", "--directory", "--", f":(literal){folder}")
    listing = Git("/").call("-C", str(tree), *query, ok=(0, 128))[1]
    return bool(listing) and not any(line.startswith("?") for line in listing.splitlines())


def _trees(site: Site) -> list[Path]:
    """From a linked worktree, the main one is the user's too."""
    git_dir = Path(site.git_dir)
    trees = [Path(site.worktree), *([git_dir.parent] if git_dir.name == ".git" else [])]
    return list(dict.fromkeys(tree.resolve() for tree in trees))

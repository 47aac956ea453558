"""Turns an editable install or a PYTHONPATH from the user's working tree to the job's checkout.

It runs as the project's own Python starts, so it uses nothing of Baton's, and nothing that an old
Python lacks or that is slow to load.
"""

# ruff: noqa: PTH110, PTH120

import os
import sys

_INSTALLED = ("site-packages", "dist-packages", ".zip/")


def _twin(path: str, checkout: str, trees: "tuple[str, ...]") -> str:
    """The same place in the checkout, for a path to the user's own code."""
    real = os.path.realpath(path) + os.sep
    foreign = (checkout + os.sep, os.path.realpath(os.path.dirname(os.__file__)) + os.sep)
    if not real.startswith(foreign) and not any(word in real for word in _INSTALLED):
        for tree in trees:
            if real.startswith(tree + os.sep):
                twin = checkout + real[len(tree) : -1]
                # What the checkout lacks was moved by a task, or is ignored as a dependency is.
                return twin if os.path.exists(twin) or _is_tracked(real, tree) else path
    return path


def _is_tracked(path: str, tree: str) -> bool:
    # A hook's variables would point git at another index.
    query = 'unset GIT_DIR GIT_INDEX_FILE; [ -n "$(git -C "$0" ls-files "$1" 2>/dev/null)" ]'
    return not os.spawnl(os.P_WAIT, "/bin/sh", "sh", "-c", query, tree, path)


def _turn_to(checkout: str, *trees: str) -> None:
    sys.path[:] = [_twin(path, checkout, trees) for path in sys.path]
    # For some layouts, setuptools installs a table of packages in place of a path.
    for name, module in list(sys.modules.items()):
        table = getattr(module, "MAPPING", {}) if name.startswith("__editable__") else {}
        for package, path in table.items():
            # A module's path lacks its ".py", and a package's may be the whole tree.
            folder, last = os.path.split(path)
            table[package] = _twin(_twin(folder, checkout, trees) + os.sep + last, checkout, trees)


def _start() -> None:
    # Baton's own programs stay as they are, even where Baton is the project.
    is_baton = " ".join(getattr(sys, "orig_argv", ())[1:4]).startswith("-P -m baton.")
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    if "BATON_PYTHON_TREES" in os.environ and not is_baton:
        _turn_to(*os.environ["BATON_PYTHON_TREES"].split("\n"))
    # The one that this file has hidden. If there is none, Python expects just this ImportError.
    del sys.modules[__name__]
    import sitecustomize  # type: ignore[import-not-found]  # noqa: F401


if __name__ == "sitecustomize":
    _start()

"""The names that Baton uses in a workspace."""

from pathlib import Path

_TREE_VIEWS = ("state.json", "attention.log", "handoffs")
VIEWS = (*_TREE_VIEWS, "AGENT_TASK_BOARD.md", "memory", ".learnings", ".gitignore")
OWN_FILES = frozenset({*VIEWS, "plan.json", "board.toml", "MEMORY.md"})


def make_workspace(folder: Path) -> None:
    """Keep Baton's own workspace out of `git status`. In the user's, hide only the views."""
    ignore = folder / ".gitignore"
    if not ignore.exists():
        theirs = (folder / "plan.json").exists() or (folder / "board.toml").exists()
        patterns = [*(f"/{name}" for name in VIEWS), ".*.draft"] if theirs else ["*"]
        folder.mkdir(parents=True, exist_ok=True)
        ignore.write_text("\n".join(patterns) + "\n")


def is_view(path: Path, shape: str) -> bool:
    """Whether Baton made this entry of a workspace that is also a folder of the user's."""
    if path.name == ".gitignore":
        return path.read_bytes().endswith(b"\n.*.draft\n")
    return path.name in (VIEWS if shape == "board" else _TREE_VIEWS)

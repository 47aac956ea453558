"""The names that Baton uses in a workspace."""

from pathlib import Path

VIEWS = (
    "state.json",
    "attention.log",
    "handoffs",
    "AGENT_TASK_BOARD.md",
    "memory",
    ".learnings",
    ".gitignore",
)
OWN_FILES = frozenset({*VIEWS, "plan.json", "board.toml", "MEMORY.md"})


def make_workspace(folder: Path) -> None:
    """Keep Baton's own workspace out of `git status`. In the user's, hide only the views."""
    ignore = folder / ".gitignore"
    if not ignore.exists():
        theirs = (folder / "plan.json").exists() or (folder / "board.toml").exists()
        patterns = [*(f"/{name}" for name in VIEWS), ".*.draft"] if theirs else ["*"]
        folder.mkdir(parents=True, exist_ok=True)
        ignore.write_text("\n".join(patterns) + "\n")

"""The errors that Baton raises on purpose."""

from collections.abc import Sequence


class BatonError(Exception):
    """Bad input or set-up. The message names the cause and the way out."""

    exit_code = 2


class BranchConflictError(BatonError):
    """The user's commits on a task's branch cannot be merged with the task's own commit."""

    def __init__(self, branch: str, commit: str, files: Sequence[str]) -> None:
        super().__init__(
            f"The commits on {branch} conflict with its work in {', '.join(files)}. "
            f"Merge {commit} into that branch, or retry the task."
        )


class InvalidFileError(BatonError):
    """A plan, board, state or configuration file, with everything that is wrong in it."""

    def __init__(self, source: str, problems: Sequence[str]) -> None:
        self.source = source
        self.problems = list(problems)
        super().__init__("\n  ".join([f"{source} is not valid:", *problems]))

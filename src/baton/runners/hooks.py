"""Showing a task's work to the repository's commit hooks, as `git commit` would, but confined."""

from pathlib import Path
from typing import NamedTuple

from baton.git import agent_commits, messages, snapshot
from baton.model.jobs import TurnJob
from baton.runners.job_context import JobContext

_MESSAGE_FILE = ".git/COMMIT_EDITMSG"
_ARGUMENTS = {
    "pre-commit": "",
    "prepare-commit-msg": f"{_MESSAGE_FILE} message",
    "commit-msg": _MESSAGE_FILE,
}


class HookVerdict(NamedTuple):
    # The tree, if a hook rewrote files.
    tree: str | None
    message: str
    refusals: list[str]


class CommitHooks:
    def __init__(self, context: JobContext, job: TurnJob) -> None:
        self._context, self._job, self._checkout = context, job, context.checkout

    def exist(self) -> bool:
        return any(map(self._has, _ARGUMENTS))

    def run(self, since: str, message: str, *, is_new: bool) -> HookVerdict:
        """The hooks see all of the task's changes as staged on `since`, like one commit's.

        A message that is not new has been through prepare-commit-msg, which may add to it again.
        """
        tree, refusal = self._pre_commit(since)
        refusals = [refusal]
        file = self._checkout.work / _MESSAGE_FILE
        for name in ("prepare-commit-msg", "commit-msg")[not is_new :]:
            if self._has(name):
                self._checkout.attach(self._job.branch, since, self._job.branches)
                file.write_text(f"{message}\n", encoding="utf-8", errors="replace")
                # Each hook runs even after a refusal, so that one repair can mend everything.
                refusals.append(self._refusal(name))
                message = messages.with_trailers(_read(file) or message, self._job.trailers)
        return HookVerdict(tree, message, list(filter(None, refusals)))

    def _pre_commit(self, since: str) -> tuple[str | None, str | None]:
        checkout, tree, refusal = self._checkout, None, None
        # A formatter fails when it changes a file, and passes when it is run again.
        for _ in range(2 if self._has("pre-commit") else 0):
            checkout.attach(self._job.branch, since, self._job.branches)
            refusal = self._refusal("pre-commit")
            stashed = agent_commits.reflog(checkout.dot_git, "refs/stash")
            if refusal and stashed:
                break  # it failed with the work still stashed, so the files are no rewrite of it
            # Of the files that the hook made, only those that it staged are meant for the commit.
            added = snapshot.follow_index(checkout)
            rewritten = snapshot.stage(checkout, new_files=False)
            rewritten = rewritten or (checkout.git("write-tree") if added else None)
            if stashed and rewritten == checkout.git("rev-parse", f"{since}^{{tree}}"):
                break  # it passed, and never took the work out of the stash again
            tree = rewritten or tree
            if not (refusal and rewritten):
                break
        return tree, refusal

    def _refusal(self, name: str) -> str | None:
        hook = self._context.shell(f"git hook run {name} -- {_ARGUMENTS[name]}")
        what = "changes" if name == "pre-commit" else "commit message"
        refusal = f"The repository's {name} hook rejects its {what}.\n{hook.output}"
        return refusal if hook.code else None

    def _has(self, name: str) -> bool:
        return bool(self._checkout.repo.hook_in(self._checkout.work, name))


def _read(file: Path) -> str:
    """A hook runs the agent's code, which could leave a link here to one of the user's files."""
    is_plain = file.is_file() and not (file.is_symlink() or file.parent.is_symlink())
    return file.read_text(encoding="utf-8", errors="replace").strip() if is_plain else ""

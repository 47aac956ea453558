"""A checkout that the user works in. It is set up and committed as an agent's is."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from baton.errors import BatonError
from baton.files import replace_file
from baton.git import agent_commits, clone, commits, refs
from baton.git.checkout import WORKSPACES
from baton.git.command import Git
from baton.git.repository import Repository
from baton.model.agent import Outcome
from baton.model.jobs import CommandRun, Site, TurnJob, TurnResult
from baton.runners import masking
from baton.runners.committing import commit_work
from baton.runners.folder import JobFolder
from baton.runners.job_context import JobContext
from baton.runners.preparation import prepare
from baton.runners.trash import Trash

LEFT_BY_HAND = "Apply changes made by hand"
# Tools make these again. The tag and pyvenv.cfg are how others mark such a folder.
_CACHES = ("node_modules", "__pycache__")
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def users_messages(git: Git, head: str, *without: str) -> str:
    """What the user wrote in the commits up to `head`, oldest first."""
    span = ("--ignore-missing", head, "--not", *without)
    made = commits.read(git, "--reverse", "--no-merges", *span)
    written = dict.fromkeys(each.message.strip() for each in made)
    return "\n\n".join(each for each in written if each != LEFT_BY_HAND)


def _outside_caches(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.is_file():
        yield path
    elif path.is_dir() and path.name not in _CACHES:
        inside = list(path.iterdir())
        for each in () if any(each.name in _CACHE_MARKS for each in inside) else inside:
            yield from _outside_caches(each)


class HandCheckout:
    def __init__(self, context: JobContext, job: TurnJob) -> None:
        self._context, self._job, self._checkout = context, job, context.checkout
        self.path = context.checkout.work
        # The commit that its files were last brought to, and the last with no work of the user's.
        self._marks = context.checkout.folder / "commits"
        # The git commands that bring back what the user has put aside.
        self._aside = context.checkout.folder / "aside.json"
        # The user's files that git ignores, which the next set-up would take for its own.
        self._ignored = context.checkout.folder / "ignored.json"
        # It is there from the start of a set-up until one passes.
        self._unready = context.checkout.folder / "unready"

    @property
    def is_set_up(self) -> bool:
        return not self._unready.exists()

    @property
    def given(self) -> str | None:
        """The commit that the user's edits are on top of. None if there is no checkout."""
        return self._marks.read_text().split()[0] if self._exists() else None

    @property
    def is_handed_in(self) -> bool:
        """Whether `given` has work of the user's, which `git status` then no longer shows."""
        return len(set(self._marks.read_text().split())) > 1

    def _exists(self) -> bool:
        return self._marks.exists() and not self._checkout.is_destroyed()

    def has_edits(self) -> bool:
        git = Git(self.path)
        if not (self.path / ".git").is_dir():
            return True
        named = git("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash").split()
        moved = {*named, git("rev-parse", "HEAD")} - {self.given, *self._job.branches.values()}
        status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
        changed = (row[3:] for row in git.fields(*status))
        return bool(moved) or not all(map(self._checkout.is_disturbed, changed))

    def bring_to(self, commit: str, *, is_users: bool = False) -> CommandRun | None:
        """Have the commit's files there, and set them up. Returns set-up's failure, if any."""
        self._job.commit, checkout = commit, self._checkout
        self._unready.touch()
        if self._exists():
            # Unlike a job's, it keeps the files that git ignores.
            replace_file(self._ignored, json.dumps(self._ignored_files()).encode())
            checkout.git("read-tree", "--reset", "-u", commit)
            self._attach(commit, is_users=is_users)
            setup = self._context.shell(self._job.setup) if self._job.setup else None
            checkout.note_made()
        else:
            clone.remove(self.path)
            setup = prepare(self._context, self._job.branch)
        checkout.note_disturbed()
        self._attach(commit, is_users=is_users)
        if setup and setup.code:
            return setup
        self._unready.unlink()
        return None

    def _ignored_files(self) -> list[str]:
        """Those that set-up did not make, or that have changed since. Caches are left out."""
        found = set(json.loads(self._ignored.read_bytes()) if self._ignored.exists() else ())
        for top in self._checkout.untracked():
            files = (str(each.relative_to(self.path)) for each in _outside_caches(self.path / top))
            found.update(each for each in files if not self._checkout.setup_output.holds(each))
        return sorted(each for each in found if os.path.lexists(self.path / each))

    def move_ignored(self, folder: Path) -> None:
        """Move out the user's files that git ignores. Call `left` first, which stages the rest."""
        for name in self._ignored_files() if self._exists() else ():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.path / name, folder / name)

    def _attach(self, commit: str, *, is_users: bool) -> None:
        """Set-up and hooks run agents' code, so the user's .git is written after them."""
        checkout, job = self._checkout, self._job
        refs.update(checkout.repo.git, refs.keep(self._context.site.private_refs, commit))
        checkout.attach(job.branch, commit, job.branches)
        clone.ignore(checkout.dot_git, [WORKSPACES, *checkout.setup_output.made])
        marks = self._marks.read_text().split() if self._marks.exists() else []
        untouched = marks[1] if is_users and marks else "none" if is_users else commit
        replace_file(self._marks, f"{commit} {untouched}".encode())
        self._give_back()

    def _note_aside(self, strays: list[str]) -> None:
        """Remember the stashes and side branches, which a fresh .git would not have."""
        dot_git = self._checkout.dot_git
        rows = (row.partition("\t") for row in agent_commits.reflog(dot_git, "refs/stash"))
        stashes = [("stash", "store", "-m", name, head.split()[1]) for head, _, name in rows]
        heads = agent_commits.tips(self._checkout.repo.git, dot_git, "refs/heads/*")
        heads.pop(f"refs/heads/{self._job.branch}", None)
        aside = [*stashes, *(("update-ref", ref, at) for ref, at in heads.items())]
        replace_file(self._aside, json.dumps([c for c in aside if c[-1] in strays]).encode())

    def _give_back(self) -> None:
        for command in json.loads(self._aside.read_bytes()) if self._aside.exists() else ():
            Git(self.path)(*command)

    def left(self) -> TurnResult | None:
        """Commit the files as they are. None if the user has done nothing here."""
        if not self._exists():
            return None
        given, untouched = self._marks.read_text().split()
        self._checkout.find_repository()
        # Staging would take such a folder's files, and delete its history.
        new = self._checkout.git.fields("ls-files", "-z", "-o", "--exclude-standard")
        own = (path for path in new if not self._checkout.is_private(path.rstrip("/")))
        if nested := [path for path in own if (self.path / path / ".git").is_dir()]:
            raise BatonError(
                f"{self.path / nested[0]} is a repository of its own. Move it out of the checkout, "
                "or delete its .git to have its files land."
            )
        result = self._commit(replace(self._job, commit=given, trailers=""), LEFT_BY_HAND)
        assert result.commit
        result.commit = self._with_messages(result.commit)
        self._note_aside(result.strays)
        if result.commit == untouched and not (result.strays or result.unlandable):
            return None
        refs.update(
            self._checkout.repo.git, refs.keep(self._context.site.private_refs, result.commit)
        )
        return result

    def _with_messages(self, commit: str) -> str:
        """Keep the words of any commits of the user's that could not be made its ancestors."""
        git = self._checkout.repo.git
        head = agent_commits.tips(git, self._checkout.dot_git, "HEAD").get("HEAD", commit)
        words = users_messages(git, head, commit, *self._job.branches.values())
        return git.commit(f"{commit}^{{tree}}", [commit], words, sign=False) if words else commit

    def catch_up(self, commit: str) -> CommandRun | None:
        """Like `bring_to`, for a checkout with no edits, and so with nothing put aside."""
        self._aside.unlink(missing_ok=True)
        untouched = self._marks.read_text().split()[1] if self._exists() else commit
        return self.bring_to(commit, is_users=commit == self.given != untouched)

    def show_to_hooks(self, commit: str, since: str, fallback: str, postscript: str) -> TurnResult:
        """Bring it to the commit, and run the commit hooks on all that is new since `since`."""
        git = self._checkout.repo.git
        if (
            self._exists()
            and self._checkout.git("write-tree") == commits.read(git, "-1", commit)[0].tree
        ):
            self._attach(commit, is_users=True)
        else:
            self.bring_to(commit, is_users=True)
        result = self._commit(replace(self._job, commit=commit, since=since), fallback, postscript)
        self._attach(result.commit or commit, is_users=True)
        return result

    def _commit(self, job: TurnJob, fallback: str, postscript: str = "") -> TurnResult:
        result = TurnResult(outcome=Outcome())
        self._checkout.unstage(job.commit)
        commit_work(self._context, job, fallback, result, postscript)
        return masking.masked(result)

    def remove(self) -> None:
        self._marks.unlink(missing_ok=True)
        Trash(Path(self._context.site.checkouts)).delete([self._checkout.folder])


@contextmanager
def hand_checkout(site: Site, repo: Repository, job: TurnJob) -> Iterator[HandCheckout]:
    """The checkout that the job names. Only one command has it at a time."""
    folder = JobFolder(site.checkouts, f"{job.checkout}/job")
    folder.path.mkdir(parents=True, exist_ok=True)
    masking.remember_secrets(repo.worktree, job.copy, [])
    never, unused = os.pipe()
    try:
        with folder.lock.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield HandCheckout(JobContext(site, repo, job, folder, never), job)
    finally:
        os.close(never)
        os.close(unused)

"""Where a result is now, after each way in which people take one."""

import time

import pytest

from baton.git.command import Git
from baton.git.repository import Repository
from baton.views import result
from baton.views.result import Result, StoredResult

LINES = [f"line {n}\n" for n in range(12)]


class Landed:
    """A result branch as Baton writes one, on a repository that has a long file."""

    def __init__(self, scratch, slug="job"):
        self.scratch, self.slug, self.branch = scratch, slug, f"baton/{slug}"
        self.base, self.began_at = scratch.git("rev-parse", "main"), time.time()
        scratch.git("branch", self.branch)

    def land(self, task, files):
        self.scratch.git("switch", "-q", self.branch)
        message = f"Do {task}\n\nBaton-Run: {self.slug}\nBaton-Task: {task}"
        self.tip = self.scratch.commit(files, message)
        self.scratch.git("switch", "-q", "main")
        return self

    def stored(self, state="ready", base_ref="main"):
        names = (self.slug, self.branch, self.branch, base_ref)
        return StoredResult(*names, self.base, self.tip, self.began_at, True, state)

    def now(self, **changes):
        repo = Repository.discover(self.scratch.repo)
        return result.locate(repo, [self.stored(**changes)])[0]


def edited(**lines):
    return {"long.txt": "".join(lines.get(f"n{n}", line) for n, line in enumerate(LINES))}


@pytest.fixture
def run(scratch):
    scratch.commit(edited())
    run = Landed(scratch).land("a", edited(n3="ours\n") | {"empty": "", "a.bin": "\0a"})
    run.land("b", {"b.txt": "-- b\n++ b\n", "a.bin": "\0b"})
    # The base moves on meanwhile, within the context of the run's change.
    scratch.commit(edited(n5="theirs\n"))
    return run


WAYS = {
    "merge": ["merge --no-edit baton/job"],
    "rebase": ["cherry-pick main..baton/job"],
    "squash": ["merge --squash baton/job", "commit -m Squashed"],
}


@pytest.mark.parametrize("way", WAYS)
def test_a_result_is_ready_then_merged_then_partly_merged(scratch, run, way):
    assert run.now() == Result("ready", take="git merge baton/job")
    before = scratch.git("rev-parse", "main")
    for command in WAYS[way]:
        scratch.git(*command.split())
    assert run.now() == Result("merged", "main")
    scratch.commit({"b.txt": "changed again\n"})
    assert run.now() == Result("merged", "main")

    run.land("revise-1", edited(n3="revised\n"))
    assert run.now(state="red") == Result("red", "main", 1)
    partly = run.now()
    assert (partly.state, partly.merged_into, partly.commits_left) == ("partly-merged", "main", 1)
    scratch.git(*partly.take.split()[1:], "--no-edit")
    assert "revised" in scratch.show("long.txt", "main")
    assert run.now() == Result("merged", "main")

    scratch.git("reset", "-q", "--hard", before)
    assert run.now().state == "ready"


def test_a_squash_with_a_conflict_is_known_by_the_messages_that_it_quotes(scratch, run):
    scratch.commit(edited(n3="a clash\n"))
    scratch.git("merge", "--squash", "baton/job", check=False)
    scratch.write(edited(n3="settled\n"))
    scratch.git("commit", "-qa", "--no-edit")
    assert run.now() == Result("merged", "main")


def test_a_quotation_is_no_merge_without_the_files(scratch, run):
    quoted = "Squash\n\n" + scratch.git("log", "--format=%B", "main..baton/job")
    scratch.git("commit", "--allow-empty", "-m", quoted)
    scratch.commit({"b.txt": "Only a part of b\n"}, quoted)
    assert run.now() == Result("ready", take="git merge baton/job")


def test_one_copy_does_not_stand_for_two_rounds_with_the_same_message(scratch):
    run = Landed(scratch).land("x/n", {"1.txt": "1\n"}).land("x/n", {"2.txt": "2\n"})
    scratch.commit({"other.txt": "The base moves on.\n"})
    scratch.git("cherry-pick", "baton/job~")
    assert run.now().take == f"git cherry-pick {run.tip[:12]}"


def test_a_merge_on_the_remote_and_a_deleted_branch(scratch, run):
    # Like the run's work, but only a part of one commit, and under another run's name.
    scratch.commit({"b.txt": "-- b\n++ b\n"}, "Do b\n\nBaton-Run: job-2\nBaton-Task: b")
    assert run.now().state == "ready"
    scratch.git("branch", "-D", "baton/job")
    assert run.now() == Result("deleted")
    scratch.git("update-ref", "refs/remotes/origin/main", run.tip)
    for base_ref in ("main", "origin/main", run.base, "a/branch-that-is-gone"):
        assert run.now(base_ref=base_ref) == Result("merged", "origin/main")


def test_many_runs_cost_as_few_git_commands_as_one(scratch, monkeypatch):
    runs = [Landed(scratch, f"job{n}").land("a", {f"{n}.txt": "new\n"}) for n in range(6)]
    for run in runs[:4]:
        scratch.git("merge", "--squash", run.branch)
        scratch.git("commit", "-m", "Squashed")
    calls, call = [], Git.call
    monkeypatch.setattr(Git, "call", lambda *a, **k: calls.append(a[1]) or call(*a, **k))
    repo = Repository(scratch.repo / ".git", scratch.repo)
    for expected in (["for-each-ref", "log", "log", "diff-tree"], ["for-each-ref"]):
        calls.clear()
        found = result.locate(repo, [run.stored() for run in runs])
        assert [each.state for each in found] == ["merged"] * 4 + ["ready"] * 2
        assert calls == expected

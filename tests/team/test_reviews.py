"""Review comments as feedback, on the fake of GitHub and on a real Gitea."""

import json
import re

import pytest

from baton.signals import is_locked
from tests.harness import eventually, task
from tests.team.fakes import GITHUB_TOKEN

WRITES = """case $T in
  revise-*|fix-ci-*) if grep -q 'Only a question' $NOTES/prompt.$T.$N; then ok 'It is so, @all'
    elif grep -q 'Impossible' $NOTES/prompt.$T.$N; then handoff blocked
    else echo $T >> a.txt; ok; fi ;;
  *) seq 3 > $T.txt; ok ;;
esac"""


def edit_ledger(scratch, change, slug="job"):
    path = scratch.repo / ".git/baton" / slug / "github.json"
    ledger = json.loads(path.read_text())
    change(ledger)
    path.write_text(json.dumps(ledger))


def as_released(ledger):
    """Only the fields that the first release wrote."""
    for name in set(ledger) - {"by_branch", "told"}:
        del ledger[name]
    for pull in ledger["by_branch"].values():
        del pull["is_open"], pull["heard"]


def through_with_ci(ledger):
    ledger["unfinished"] = False
    for pull in ledger["by_branch"].values():
        pull["judged"] = True
        pull["pushed_at"] -= 86400


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.real)])
def server(request):
    return request.getfixturevalue(request.param)


def test_a_review_becomes_one_turn_a_commit_and_a_reply_each(scratch, server):
    scratch.agent(f"env > $NOTES/env; {WRITES}")
    scratch.plan(task("a"), task("b"))
    scratch.run("--pr")
    [pull] = server.pulls
    assert (pull["head"], pull["base"], pull["draft"]) == ("baton/job", "main", True)

    server.review(1, "Stranger's text", [("a.txt", 2, "Stranger's line")], by="sam")
    server.review(1, "Fine by me, good work", verdict="approve")
    server.review(1, "LGTM 👍", by="dana")
    server.say(1, "Chatter", by="wren")
    server.say(1, "More Chatter", by="dana")
    server.say(1, "/baton Stranger's order", by="sam")
    server.say(1, "/baton Rename it", by="wren")
    server.review(1, "Add a footer", [("a.txt", 2, "Spell out two"), ("b.txt", 3, "???")])
    server.review(1, lines=[("a.txt", 1, "My own wish")], by="dana")
    server.review(1, "Unsent text", [("a.txt", 3, "Unsent line")], by="dana", verdict="pending")
    edit_ledger(scratch, as_released)
    scratch.run()
    assert scratch.turns()[2:] == ["revise-1.1"]
    prompt = scratch.prompt("revise-1.1")
    for heard in (
        "Add a footer",
        "a.txt:2",
        "Spell out two",
        "b.txt:3",
        "My own wish",
        "Rename it",
    ):
        assert heard in prompt
    assert not re.search("Stranger's|Unsent|Chatter|LGTM|Fine by me", prompt)
    answering = scratch.git("rev-parse", "baton/job")
    assert server.tip("baton/job") == answering and "revise-1" in scratch.show("a.txt")
    advice, *replies = server.said(1)[4:]
    assert "begins with `/baton`" in advice
    assert [each.endswith(f"Answered in {answering}.") for each in replies] == [True] * 5
    token = scratch.env.get("GITEA_TOKEN", GITHUB_TOKEN)
    assert token not in (scratch.notes / "env").read_text()

    # With no memory of its replies, it neither repeats them nor takes them for feedback.
    edit_ledger(scratch, as_released)
    server.report(answering, "jenkins", "failure", "the footer is crooked")
    scratch.run()
    assert scratch.turns()[3:] == ["fix-ci-1.1"] and server.said(1)[5:] == replies
    assert "the footer is crooked" in scratch.prompt("fix-ci-1.1")
    assert server.tip("baton/job") == scratch.git("rev-parse", "baton/job") != answering


def push_as_reviewer(scratch, branch, name, text, *flags):
    """As accepting a suggestion does. The commit is made in another clone."""
    clone = scratch.root / "reviewer"
    if not clone.exists():
        scratch.git("clone", "-q", scratch.git("remote", "get-url", "origin"), str(clone))
    scratch.git("fetch", "-q", cwd=clone)
    scratch.git("checkout", "-q", f"origin/{branch}", cwd=clone)
    (clone / name).write_text(text)
    wren = ("-c", "user.name=Wren", "-c", "user.email=wren@example.com")
    scratch.git(*wren, "commit", "-qam", f"Update {name}", *flags, cwd=clone)
    scratch.git("push", "-qf", "origin", f"HEAD:{branch}", cwd=clone)
    return scratch.git("rev-parse", "HEAD", cwd=clone)


def test_commits_that_are_added_on_the_forge_are_brought_in(scratch, server):
    scratch.agent(WRITES)
    scratch.plan(task("a", openPR=True), task("b"))
    scratch.run("--pr")
    numbers = {each["head"]: each["number"] for each in server.pulls}
    on_result = push_as_reviewer(scratch, "baton/job", "b.txt", "1\ntwo\n3\n")
    on_task = push_as_reviewer(scratch, "orch/job/a", "a.txt", "one\n2\n3\n")
    server.review(numbers["orch/job/a"], "Add a footer")
    scratch.run()
    assert scratch.turns()[2:] == ["revise-1.1"] and "rejected" not in scratch.attention()
    assert server.tip("baton/job") == scratch.git("rev-parse", "baton/job")
    assert scratch.show("b.txt") == "1\ntwo\n3"
    assert on_result in scratch.git("rev-list", "baton/job")
    both = "one\n2\n3\nrevise-1"
    assert scratch.show("a.txt") == server.git("show", "orch/job/a:a.txt") == both
    assert server.git("rev-parse", "orch/job/a~") == on_task
    assert not server.git("show", "orch/job/a:b.txt")
    assert server.tip("orch/job/a") in server.said(numbers["orch/job/a"])[-1]

    # A merge would bring back what a rewrite has taken out. The task's later pushes keep the edit.
    amended = push_as_reviewer(scratch, "baton/job", "b.txt", "Rewritten\n", "--amend")
    server.review(numbers["orch/job/a"], "And another")
    scratch.run()
    assert server.git("show", "orch/job/a:a.txt") == f"{both}\nrevise-2"
    assert server.tip("baton/job") == amended and "Rewritten" not in scratch.show("b.txt")
    assert scratch.attention().count("has been rewritten on the forge") == 1
    assert sorted(scratch.tasks()) == ["a", "b", "by-hand-1", "revise-1", "revise-2", "sync-1"]


def test_a_tasks_own_pull_request_is_answered_on_its_branch_whatever_is_killed(scratch, github):
    # The token is gh's.
    gh = scratch.root / "bin/gh"
    gh.write_text(f"#!/bin/sh\necho {scratch.env.pop('GITHUB_TOKEN')}\n")
    gh.chmod(0o755)
    scratch.agent(f"env > $NOTES/env; {WRITES}")
    scratch.plan(task("a", openPR=True), task("b"))
    scratch.run()
    first = github.review(1, lines=[("a.txt", 2, f"Hide {GITHUB_TOKEN}")]) + 1
    github.reply(1, first, "A stranger's aside", by="sam")
    github.reply(1, first, "Yes, do that", by="dana")
    engines = []
    github.on_write = lambda: (engines[-1].kill(), engines[-1].wait())
    while not engines or engines[-1].wait() < 0:
        engines.append(scratch.start())
    assert [each.returncode for each in engines] == [-9, -9, 0]
    github.on_write = lambda: None
    assert scratch.turns()[2:] == ["revise-1.1"]
    prompt = scratch.prompt("revise-1.1")
    assert "> wren: Hide [redacted]" in prompt and "stranger's aside" not in prompt
    assert GITHUB_TOKEN not in prompt + (scratch.notes / "env").read_text()
    answered = f"Answered in {github.tip('orch/job/a')}."
    assert [each.endswith(answered) for each in github.said(1)] == [False, False, True, True]
    assert "revise-1" in github.git("show", "orch/job/a:a.txt")
    assert not github.git("show", "orch/job/a:b.txt")
    assert "Do a" in github.pulls[0]["body"] and len(github.pulls) == 1

    github.review(1, "Only a question: why three?")
    scratch.run()
    assert re.search("(?s)Nothing has changed.*```text.*It is so, @all.*```", github.said(1)[4])
    github.review(1, "Impossible", verdict="reject")
    scratch.run(code=1)
    assert len(github.said(1)) == 5
    [question] = scratch.json("inbox", "job")
    scratch.baton("answer", "job", question["id"], "drop")
    scratch.run()
    assert "This was dropped" in github.said(1)[5]


def test_one_listener_serves_every_run_through_an_outage_until_all_are_closed(scratch, github):
    def engines():
        return [
            s
            for s in ("job", "other")
            if is_locked(scratch.repo / ".git/baton" / s / "engine.lock")
        ]

    scratch.agent(WRITES)
    for slug in ("job", "other"):
        scratch.plan(task(f"for-{slug}"), slug=slug)
        scratch.run("--pr", slug=slug)
        edit_ledger(scratch, through_with_ci, slug)
    github.review(2, "Made while the machine was off")
    github.down = 503, "<html>"
    assert scratch.json("resume") == ["job", "other"]
    eventually(lambda: "tries again" in scratch.attention("other"))
    github.down, calls = (502, "<html>"), len(github.calls)
    eventually(lambda: len(github.calls) > calls)
    assert not engines() and scratch.json("resume") == []
    github.down = None
    eventually(lambda: github.said(2))
    assert scratch.attention("other").count("GitHub answered") == 1

    # The engine of `other` stays for CI, and gives way to `archive`.
    eventually(lambda: engines() == ["other"])
    scratch.git("merge", "-q", "baton/other")
    assert "other" in scratch.baton("archive", "--merged").stdout
    eventually(lambda: not engines())
    calls, spent = len(github.calls), github.spent
    eventually(lambda: len(github.calls) > calls + 1)
    assert set(github.calls[calls:]) == {"GET /repos/acme/shop/pulls"} and github.spent <= spent + 1
    github.shut(1)
    eventually(lambda: not scratch.processes())
    assert scratch.json("resume") == []


@pytest.mark.parametrize("command", [("run", "job"), ("resume",)])
def test_a_failure_of_ci_after_its_verdict_is_repaired(scratch, github, command):
    def at_rest(ledger):
        through_with_ci(ledger)
        ledger["by_branch"]["baton/job"]["heard"] = 2**40

    scratch.agent(WRITES)
    scratch.plan(task("a"))
    scratch.run("--pr")
    edit_ledger(scratch, at_rest)
    github.report(github.tip("baton/job"), "nightly", "failure")
    scratch.baton(*command)
    eventually(lambda: "fix-ci-1" in github.git("show", "baton/job:a.txt"))


def test_advice_that_someone_has_deleted_is_not_posted_again(scratch, github):
    scratch.plan(task("a"))
    scratch.run("--pr")
    github.say(1, "Chatter")
    scratch.run()
    assert "`/baton`" in github._lists[1, "comments"].pop()["body"]
    scratch.run()
    assert len(github._lists[1, "comments"]) == 1


def test_an_outage_after_another_has_passed_is_told_too(scratch, github):
    scratch.plan(task("a"))
    for _ in range(2):
        github.faults = [(429, {"message": "Slow down"}, ("Retry-After", 60))]
        scratch.run("--pr")
        scratch.run()
    assert scratch.attention().count("Slow down") == 2


def test_a_pull_request_that_an_outage_held_up_is_opened_when_it_ends(scratch, github):
    scratch.agent(
        'case $T.$N in root.1) add_tasks \'[{"name": "a"}]\'; ok ;; root.*) ok ;; *) work ;; esac'
    )
    github.faults = [(429, {"message": "Slow down"}, ("Retry-After", 6))]
    scratch.kickoff("job: Paint", "--pr")
    eventually(lambda: github.pulls)
    assert github.times[1] >= github.times[0] + 6
    assert scratch.attention().count("Slow down") == 1


@pytest.mark.real
def test_a_failed_job_of_gitea_actions_is_repaired_with_its_log(scratch, gitea):
    workflow = (
        "on: {push: {branches: ['orch/**']}}\njobs: {tests: {runs-on: box, steps: [{run: x}]}}"
    )
    scratch.commit({".gitea/workflows/ci.yml": workflow})
    scratch.agent("echo $N > a.txt; ok")
    scratch.plan(task("a", openPR=True))
    scratch.run()
    gitea.fail_next_job("AssertionError: the widget is not blue")
    scratch.run()
    assert "the widget is not blue" in scratch.prompt("a.2")
    assert gitea.git("show", "orch/job/a:a.txt") == "2" and len(gitea.pulls) == 1

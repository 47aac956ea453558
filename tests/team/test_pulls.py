"""Pull requests, against a fake GitHub whose branches are a real bare repository's."""

import json
import re

import pytest

from tests.harness import eventually, need, task, verifier
from tests.team.conftest import ADDRESS
from tests.team.fake_github import check_run, workflow_run

MENDS = "if grep -q 'widget is not blue' $NOTES/prompt.$T.$N; then echo $N > blue.txt; fi; work"


def red_until_blue(github):
    def runs(commit):
        blue = github.git("show", f"{commit}:blue.txt")
        others = [check_run("skipped", f"other {n}") for n in range(100)]
        return [*others, check_run("success" if blue else "failure")]

    github.ci = runs


def entries(scratch, containing=""):
    return [line for line in scratch.attention().splitlines() if containing in line]


def test_an_open_pr_task_gets_one_draft_however_often_the_run_restarts(scratch, github):
    github.git("branch", "release", "main")
    scratch.configure(check="true")
    scratch.agent(r"""echo $T > $T.txt; ok "Closes #1 @everyone \`\`\` $(seq 30000)" """)
    scratch.plan(
        task("a", openPR=True, dependsOn=["dep"]), task("dep"), task("b"), prBase="release"
    )
    told = scratch.run().stderr
    assert told.index("draft pull request against release in acme/shop") < told.index("turn 1")
    [pull] = github.pulls
    assert (pull["head"], pull["base"], pull["draft"]) == ("orch/job/a", "release", True)
    assert "Gate check `true`" in pull["body"]
    assert pull["body"].index("````text") < pull["body"].index("Closes #1 @everyone")
    assert github.git("ls-tree", "--name-only", "orch/job/a").split() == [
        "README.md",
        "a.txt",
        "dep.txt",
    ]
    assert github.git("branch", "--format=%(refname:short)").split() == [
        "main",
        "orch/job/a",
        "release",
    ]
    assert scratch.state()["a"]["prNumber"] == 1
    scratch.run()
    (scratch.repo / ".git/baton/job/github.json").unlink()
    scratch.run()
    assert len(github.pulls) == 1


def test_what_is_pushed_for_a_task_has_none_of_its_turns_and_is_never_forced(scratch, github):
    red_until_blue(github)
    github.git("config", "receive.denyNonFastForwards", "true")
    scratch.agent(f"""case $T.$N in a.1) echo key > local.key ;; *) rm -f local.key ;; esac
      git add -A; git commit -qm Own >&2; {MENDS}""")
    scratch.plan(task("a", openPR=True, pathsForbidden=["*.key"]))
    scratch.run()
    assert github.git("rev-list", "--count", "main..orch/job/a") == "2"
    assert github.git("show", "orch/job/a:blue.txt") == scratch.show("blue.txt")
    assert "local.key" not in github.git("log", "--all", "-m", "--name-only")


def test_a_pull_request_that_builds_on_another_shares_its_commit(scratch, github):
    scratch.agent("git commit -q --allow-empty -m Own; work")
    scratch.plan(task("a", openPR=True), task("b", openPR=True, dependsOn=["a"]))
    scratch.run()
    assert github.git("rev-parse", "orch/job/b^@") == github.tip("orch/job/a")


def test_a_pull_request_whose_answer_was_lost_is_found_not_opened_again(scratch, github):
    github.lose_answer, github.faults = True, [(429, {"message": "slow down"}, ("Retry-After", 1))]
    scratch.plan(task("a", openPR=True))
    scratch.run()
    assert github.calls.count("POST /repos/acme/shop/pulls") == 1
    assert scratch.state()["a"]["prNumber"] == 1


def test_pr_opens_one_for_the_result_with_the_summary_and_the_evidence(scratch, github):
    scratch.configure(check="test -f README.md")
    scratch.plan(task("a"), summary="Paint the shed")
    scratch.run("--pr")
    [pull] = github.pulls
    assert (pull["title"], pull["head"], pull["base"]) == (
        "job: Paint the shed",
        "baton/job",
        "main",
    )
    assert "job: done" in pull["body"] and "`test -f README.md` passes on" in pull["body"]
    assert pull["html_url"] in scratch.baton("status").stdout

    scratch.plan(task("a"), task("b"))
    scratch.run()
    assert "b.txt" in pull["body"]
    pull["body"] = "A reviewer's own words"
    scratch.plan(task("a"), task("b"), task("c"))
    scratch.run()
    assert pull["body"] == "A reviewer's own words"
    assert github.tip("baton/job") == scratch.git("rev-parse", "baton/job")

    pull.update(state="closed", frozen=github.tip("baton/job"))
    scratch.plan(task("a"), task("b"), task("c"), task("d"))
    scratch.run()
    assert github.tip("baton/job") == pull["frozen"] and len(github.pulls) == 1
    assert entries(scratch, "#1 has been closed")


def test_a_ci_failure_is_a_repair_that_passes_every_gate_again(scratch, github):
    red_until_blue(github)
    scratch.agent(f"case $T in v) verdict unit-test-verified ;; *) {MENDS} ;; esac")
    scratch.plan(task("a", openPR=True), verifier("v", "a"))
    scratch.run()
    assert scratch.turns() == ["a.1", "v.1", "a.2", "v.2"]
    assert "CI failed on pull request #1: tests." in scratch.prompt("a.2")
    assert github.git("show", "orch/job/a:blue.txt") == scratch.show("blue.txt") == "2"
    assert scratch.tasks()["a"]["repairs"] == 1
    assert "verifier v found unit-test-verified; author claims" in github.pulls[0]["body"]


def test_a_workflow_that_fails_before_it_has_check_runs_is_repaired(scratch, github):
    def workflows(commit):
        mended = github.git("show", f"{commit}:a.txt") == "2"
        return [workflow_run("success" if mended else "startup_failure")]

    github.workflows = workflows
    scratch.agent("echo $N > a.txt; ok")
    scratch.plan(task("a", openPR=True))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.2"]
    assert ".github/workflows/ci.yml failed before it started any job" in scratch.prompt("a.2")


@pytest.mark.parametrize(
    ("workflows", "said"),
    [([], "no check has appeared"), ([workflow_run("action_required")], "did not finish")],
)
def test_baton_says_when_it_stops_watching_with_no_verdict(scratch, github, workflows, said):
    github.workflows = lambda commit: workflows
    scratch.plan(task("a", openPR=True))
    scratch.run()
    path = scratch.repo / ".git/baton/job/github.json"
    ledger = json.loads(path.read_text())
    ledger["by_branch"]["orch/job/a"]["pushed_at"] = 0
    path.write_text(json.dumps(ledger))
    scratch.run()
    assert len(entries(scratch, said)) == 1


@pytest.mark.parametrize("name", ["a", "fix-ci-1"])
@pytest.mark.parametrize("repair", ["echo $N > $T.txt", "echo same > a.txt"])
def test_ci_gets_two_repairs_and_then_a_person(scratch, github, name, repair):
    github.statuses = [{"context": "jenkins", "state": "error", "description": "it broke"}]
    scratch.agent(f"{repair}; ok")
    scratch.plan(task("a", openPR=name == "a"))
    scratch.run(*["--pr"] * (name != "a"), code=1)
    assert len(scratch.turns()) == 3
    [question] = scratch.json("inbox", "job")
    assert question["subject"] == name
    assert "After 2 repairs" in question["question"] and "it broke" in question["question"]
    scratch.baton("accept", "job", name)
    scratch.run()
    assert len(scratch.turns()) == 3


def test_a_background_engine_stays_for_ci_and_its_planner_signs_off_again(scratch, github):
    github.ci = lambda commit: [check_run("failure"), check_run(None, "slow")]
    scratch.agent(f"""case $T.$N in
      root.1) add_tasks '[{{"name": "a"}}]'; ok ;;
      root.*) ok ;;
      *) {MENDS} ;;
    esac""")
    scratch.baton("kickoff", "job: Paint", "--pr")
    eventually(lambda: any(call.endswith("/status") for call in github.calls))
    assert scratch.turns() == ["root.1", "a.1", "root.2"]
    red_until_blue(github)
    eventually(lambda: github.git("show", "baton/job:blue.txt"))
    assert scratch.turns()[3:] == ["fix-ci-1.1", "root.3"]
    assert scratch.json("status", "job")["status"] == "done"


LOOP = """
    [lines.code]
    goal = "Keep writing"
    nodes.one = {owner = "code", task = "First", next_on_done = "two"}
    nodes.two = {owner = "code", task = "Second", next_on_done = "one"}
"""
ROUND = "await $BATON_NODE.$N; echo $N > $BATON_NODE.txt; returns autopilot complete"


def test_a_board_that_loops_for_ever_gets_its_pull_request_and_its_repairs(scratch, github):
    github.ci = lambda commit: [check_run(None)]
    scratch.agent(f"case $T in fix-ci-1) {MENDS} ;; *) {ROUND} ;; esac")
    scratch.board(LOOP)
    scratch.start("run", "job", "--pr")
    scratch.signal("one.1")
    [pull] = eventually(lambda: github.pulls)
    first = github.tip(pull["head"])
    scratch.signal("two.1")
    eventually(lambda: "two.txt" in scratch.files())
    polls = len(github.calls)
    eventually(lambda: len(github.calls) > polls, "another look at CI")
    assert github.tip("baton/job") == first, "CI was not left to finish"
    red_until_blue(github)
    eventually(lambda: github.git("show", "baton/job:blue.txt"))
    assert github.git("show", "baton/job:two.txt") and len(github.pulls) == 1
    eventually(lambda: "`two.txt`" in pull["body"], "the line's evidence")
    assert [turn for turn in scratch.turns() if "fix-ci" in turn] == ["fix-ci-1.1"]


def test_a_board_whose_every_push_is_rejected_has_one_entry(scratch, github, refuse_pushes):
    refuse_pushes.write_text(f"#!/bin/sh\necho >> {scratch.notes}/pushes\nexit 1\n")
    scratch.agent(ROUND)
    scratch.board(LOOP)
    scratch.start("run", "job", "--pr")
    (pushes := scratch.notes / "pushes").touch()
    for count, turn in enumerate(("one.1", "two.1", "one.2"), 1):
        scratch.signal(turn)
        eventually(lambda count=count: len(pushes.read_text()) == count, "the next push")
    assert len(eventually(lambda: entries(scratch, "No pull request"))) == 1


def test_pr_on_a_detached_head_is_refused_before_any_work(scratch, github):
    scratch.git("switch", "-q", "--detach")
    scratch.plan(task("a"))
    assert "set prBase" in scratch.run("--pr", code=2).stderr
    assert not scratch.turns()


def test_lfs_objects_are_pushed_with_their_pull_request(scratch, github):
    need("git-lfs")
    # git-lfs does not heed GIT_ALLOW_PROTOCOL, so the remote is a path by name too.
    scratch.git("remote", "set-url", "origin", github.bare.as_uri())
    scratch.git("lfs", "install")
    scratch.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    scratch.agent("echo large > $T.bin; ok")
    scratch.plan(task("a", openPR=True), repoUrl=ADDRESS, syncStateToGit=True)
    before = scratch.git("status", "--porcelain")
    scratch.run()
    assert len(github.pulls) == 1 and github.tip("baton-state/job"), scratch.attention()
    assert github.git("show", "orch/job/a:a.bin").startswith("version https://git-lfs")
    other = scratch.root / "other"
    scratch.git("clone", "-q", "-b", "orch/job/a", github.bare.as_uri(), str(other))
    assert (other / "a.bin").read_text() == "large\n"
    assert scratch.git("status", "--porcelain") == before


PLANS_A_PULL = f"""case $T.$N in
  sub.1) add_tasks '[{{"name": "a", "openPR": true}}]'; ok ;;
  sub.*) ok ;;
  *) {MENDS} ;;
esac"""


def test_a_planner_cannot_have_anything_pushed_unasked(scratch, github):
    scratch.agent(PLANS_A_PULL)
    scratch.plan(task("sub", type="subplanner"))
    assert "Will push" not in scratch.run().stderr
    assert "a.txt" in scratch.files()
    assert (github.calls, github.git("branch", "--format=%(refname:short)")) == ([], "main")
    assert len(entries(scratch, "openPR on a was ignored")) == 1
    assert "openPR" not in scratch.prompt("sub.1")


def test_ci_reaches_a_task_whose_subplanner_has_finished(scratch, github):
    scratch.agent(PLANS_A_PULL)
    scratch.plan(task("sub", type="subplanner"))
    assert "any task that a planner marks openPR" in scratch.run("--pr").stderr
    assert "openPR" in scratch.prompt("sub.1")
    own = github.git("rev-parse", "orch/job--sub/a")
    github.ci = lambda commit: [check_run("failure" if commit == own else "success")]
    scratch.run()
    assert github.git("show", "orch/job--sub/a:blue.txt") == scratch.show("blue.txt")
    assert sorted(pull["head"] for pull in github.pulls) == ["baton/job", "orch/job--sub/a"]


def test_a_github_error_is_one_entry_and_the_run_goes_on(scratch, github):
    scratch.plan(task("a", openPR=True), task("b", openPR=True))
    for _ in range(2):
        scratch.baton("run", "job", env={"GITHUB_TOKEN": "expired"})
    [entry] = entries(scratch)
    assert "GitHub answered 401: Bad credentials" in entry
    assert {"a.txt", "b.txt"} <= scratch.files()
    scratch.run()
    assert len(github.pulls) == 2


def test_a_rejected_push_is_one_entry_and_the_run_goes_on(scratch, github, refuse_pushes):
    scratch.plan(task("a", openPR=True))
    scratch.run()
    [entry] = entries(scratch)
    assert "orch/job/a" in entry and "pushes are frozen" in entry
    assert "a.txt" in scratch.files() and not github.pulls


def test_the_users_pre_push_hook_judges_the_commit_that_would_be_pushed(scratch, github):
    hook = """#!/bin/sh
    echo "$1 $(cat) $(git branch --show-current)" >> $NOTES/pushes
    ! grep -s password "$(dirname "$0")/../a.txt"
    """
    scratch.commit({"hooks/pre-push": hook})
    (scratch.repo / "hooks/pre-push").chmod(0o755)
    scratch.git("config", "core.hooksPath", "hooks")
    scratch.agent("case $T in a) echo password > a.txt; rm hooks/*; ok ;; *) work ;; esac")
    scratch.plan(task("b", openPR=True), task("a", dependsOn=["b"], openPR=True))
    scratch.run("--pr")
    assert entries(scratch, "again): password")
    assert [each["head"] for each in github.pulls] == ["orch/job/b"] and not github.tip("baton/job")
    sent = github.tip("orch/job/b")
    told = f"origin refs/heads/orch/job/b {sent} refs/heads/orch/job/b {'0' * 40} orch/job/b\n"
    assert told in (scratch.notes / "pushes").read_text()

    for advice in re.findall("`git (push .*?)`", scratch.attention()):
        scratch.git(*advice.split())
    scratch.run()
    assert len(github.pulls) == 3


@pytest.mark.parametrize("tool", ["git-lfs", "husky"])
def test_a_pre_push_hook_with_nothing_to_judge_costs_no_set_up(scratch, github, tool):
    if tool == "git-lfs":
        need(tool)
        scratch.git("lfs", "install")
    else:
        scratch.write({".husky/_/pre-push": '. "$(dirname "$0")/h"', ".husky/_/h": ""})
        (scratch.repo / ".husky/_/pre-push").chmod(0o755)
        scratch.git("config", "core.hooksPath", ".husky/_")
    scratch.configure(setup="echo $BATON_ATTEMPT >> $NOTES/setups")
    scratch.plan(task("a"))
    scratch.run("--pr")
    assert github.pulls and "push" not in (scratch.notes / "setups").read_text()


def test_without_a_token_the_task_lands_and_nothing_is_pushed(scratch, github):
    del scratch.env["GITHUB_TOKEN"]
    scratch.plan(task("a", openPR=True))
    assert "GITHUB_TOKEN" in scratch.run("--pr", code=2).stderr
    scratch.run()
    [entry] = entries(scratch)
    assert "GITHUB_TOKEN" in entry
    assert "a.txt" in scratch.files() and not github.tip("orch/job/a")


def test_a_plan_alone_cannot_say_where_the_token_goes(scratch, github):
    del scratch.env["GITHUB_API_URL"]
    scratch.git("remote", "set-url", "origin", str(github.bare))
    scratch.plan(task("a", openPR=True), repoUrl=f"{github.url}/acme/shop")
    scratch.run()
    assert not github.calls
    assert entries(scratch, "GITHUB_API_URL is not set")

"""`baton claim` and `baton report`, on real runs."""

import json
import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from baton.agents.external_offer import Offer
from tests.harness import BATON, eventually, task, verifier
from tests.hosts.host import SUCCESS, VERDICT, publish, returns, write

TWO_LINES = """
goal = "Keep going"
[lines.a]
goal = "A"
end_node = "a2"
nodes.a1 = { owner = "code", task = "First", next_on_done = "a2" }
nodes.a2 = { owner = "code", task = "Second" }
[lines.b]
goal = "B"
end_node = "b1"
nodes.b1 = { owner = "code", task = "Only" }
"""


def offers(scratch):
    """How many turns have been offered, without claiming any."""
    logs = scratch.repo.glob(".git/baton/job/jobs/*/stdout.log")
    return sum(Offer.read(log) is not None for log in logs)


def kill(scratch, module):
    found = [each for each in scratch.processes() if module in cmdline(each)]
    assert found
    for process in found:
        with suppress(psutil.Error):
            process.kill()
    eventually(lambda: not set(found) & set(scratch.processes()))


def cmdline(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def test_every_role_of_a_tree_can_be_external(scratch, host):
    host.configure(check="! grep -rq broken --include=*.txt .")
    scratch.baton("kickoff", "job: Say 你好 {{x}}")
    planner = host.claim()
    assert (planner["role"], planner["leaseSeconds"]) == ("planner", 75 * 60)
    assert "Say 你好 {{x}}" in planner["prompt"]
    assert not {"BATON_ATTEMPT", "BATON_COMMAND", "PATH"} & planner["variables"].keys()
    publish(planner, tasks=[task("a"), verifier("v", "a")])

    worker = host.report(planner, "Published.")
    assert (worker["task"], worker["variables"]["BATON_TASK"]) == ("a", "a")
    write(worker, "a.txt", "broken\n")
    repair = host.report(worker)
    assert repair["task"] == "a"
    assert any(g.startswith("check") and "failed" in g for g in repair["reported"]["gates"])
    assert Path(repair["checkout"], "a.txt").read_text() == "broken\n"
    assert not os.path.lexists(worker["checkout"])
    assert "reported already" in host.refused(worker)

    write(repair, "a.txt", "mended\n")
    judge = host.report(repair)
    assert (judge["role"], judge["reported"]["phase"]) == ("verifier", "verifying")
    planner = host.report(judge, VERDICT)
    assert planner["reported"]["gates"][-1].startswith("landing")
    end = host.report(planner)
    assert (end["id"], end["status"]) == (None, "done")
    assert scratch.show("a.txt") == "mended"
    assert scratch.json("status", "job")["costUsd"] is None
    eventually(lambda: not scratch.processes())


def test_lines_take_turns_and_a_question_stops_only_its_line(scratch, host):
    host.configure(max_parallel=1)
    scratch.board(TWO_LINES)
    claim, nodes = host.claim(), []
    while claim["id"]:
        nodes.append(node := claim["variables"]["BATON_NODE"])
        write(claim, f"{node}.txt")
        reply = returns(claim, "need_user", "blocked") if node == "b1" else returns(claim)
        claim = host.report(claim, reply, code=1 if len(nodes) == 3 else 0)
        assert claim["reported"]["outcome"].startswith("landed; ")
    assert sorted(nodes) == ["a1", "a2", "b1"]
    assert {"a1.txt", "a2.txt"} <= scratch.files()
    assert [each["subject"] for each in claim["inbox"]] == ["b"]


def test_a_looping_line_cannot_starve_another(scratch, host):
    scratch.board(TWO_LINES)
    first = host.claim()
    eventually(lambda: offers(scratch) == 2)
    following = host.report(first, returns(first, status="partial"))
    assert {first["task"], following["task"]} == {"a", "b"}
    assert following["unclaimed"] == 1


def test_claimers_at_once_never_get_the_same_work(scratch, host):
    scratch.plan(task("a"), task("b"))
    argv = [BATON, "claim", "job", "--json"]
    claimers = [
        subprocess.Popen(argv, cwd=scratch.repo, env=scratch.env, stdout=subprocess.PIPE)
        for _ in range(4)
    ]
    claims = [json.loads(each.communicate()[0]) for each in claimers]
    assert sorted(each["task"] for each in claims if each["id"]) == ["a", "b"]
    assert sorted(each.returncode for each in claimers) == [0, 0, 100, 100]
    assert sorted(host.claim("--wait", "--timeout-sec=0", code=100)["claimed"].values()) == [*"ab"]


def test_a_person_claims_and_reports_though_the_engine_dies(scratch, host, tmp_path):
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    text = scratch.baton("claim", "job").stdout
    claim = host.claim("--renew", text.split()[1].rstrip(":"))
    assert f"cd {claim['checkout']}" in text
    assert claim["prompt"] in text
    write(claim, "a.txt")
    kill(scratch, "baton.background.engine_restarter")

    assert "empty" in scratch.baton("report", "job", claim["id"], stdin=" \n", code=2).stderr
    assert claim["id"] in host.refused({"id": "../nothing"})
    checkout = Path(claim["checkout"])
    (checkout / "REPLY").write_bytes(SUCCESS.replace("\n", "\r\n").encode("utf-8-sig"))
    command = next(shlex.split(line)[1:] for line in text.splitlines() if "baton report" in line)
    assert "would be committed" in scratch.baton(*command, cwd=checkout, code=2).stderr
    reply = (checkout / "REPLY").rename(tmp_path / "reply.md")
    text = scratch.baton(*command[:-1], reply, "--no-claim", cwd=checkout).stdout
    assert text.startswith("a: landed\n")
    assert "Claimed" not in text
    assert "a.txt" in scratch.files()
    assert "not been claimed" in host.refused({"id": scratch.tasks()["b"]["runId"]})


def test_unclaimed_work_goes_to_the_inbox_and_an_answer_offers_it_again(scratch, host):
    host.configure({"claim_timeout": 0.05})
    scratch.agent("await never")
    scratch.plan(task("a"), task("slow", agent="scripted"))
    scratch.run("--max-runtime-sec=0", code=100)
    scratch.baton("resume")
    (question,) = eventually(lambda: scratch.json("inbox", "job"))
    assert "nobody claimed a" in question["question"]
    assert host.claim("--wait", code=1)["status"] == "running"
    host.configure()
    scratch.baton("answer", "job", question["id"], "ready")
    assert host.claim("--wait")["task"] == "a"


def test_a_lease_that_runs_out_saves_the_work_and_refuses_the_late_report(scratch, host):
    host.configure({"lease": 0.05})
    scratch.plan(task("a"))
    # So that the edit is there before the short lease can end.
    with scratch.start() as engine:
        eventually(lambda: offers(scratch))
        (work,) = scratch.root.glob("home/.cache/baton/checkouts/*/claim-1/work-*")
        (work / "half.txt").write_text("half\n")
        held = os.open(work, os.O_RDONLY)
        late = host.claim()
    assert engine.returncode == 1
    assert "lease" in host.refused(late)
    assert scratch.show("half.txt", "orch/job/a") == "half"

    host.configure()
    (question,) = scratch.json("inbox", "job")
    scratch.baton("answer", "job", question["id"], "again")
    claim = host.claim("--wait")
    assert Path(claim["checkout"], "half.txt").exists()
    # The late worker reaches the new turn neither by its path nor from the folder that it is in.
    with pytest.raises(FileNotFoundError):
        write(late, "late.txt")
    with pytest.raises(FileNotFoundError):
        os.open("late.txt", os.O_CREAT | os.O_WRONLY, dir_fd=held)
    os.close(held)


def test_a_cancel_or_a_killed_process_ends_the_claim_and_keeps_its_work(scratch, host):
    scratch.plan(task("a"))
    first = host.claim()
    write(first, "one.txt")
    kill(scratch, "baton.agents.external")
    assert "has ended" in host.refused(first)

    second = host.claim("--wait")
    write(second, "two.txt")
    scratch.baton("cancel", "job", "a")
    assert "cancelled" in host.refused(second)
    assert {"one.txt", "two.txt"} <= scratch.files("orch/job/a")
    assert host.claim("--wait", code=1)["status"] == "cancelled"


def test_a_plan_that_was_never_reported_is_kept_for_the_next_claim(scratch, host):
    scratch.baton("kickoff", "job: The goal")
    publish(host.claim(), tasks=[task("thought-out")])
    kill(scratch, "baton.agents.external")
    second = host.claim("--wait")
    kept = Path(second["variables"]["BATON_PLAN"]).with_name("unreported-plan.json")
    assert "thought-out" in kept.read_text() and kept.name in second["prompt"]
    assert "thought-out" not in scratch.tasks()


def test_a_report_waits_for_a_local_verifier_or_says_that_the_gates_go_on(scratch, host):
    scratch.agent("[ $T = vb ] && await go; verdict unit-test-verified fine")
    host.configure(roles={"verifier": {"agent": "scripted"}})
    scratch.plan(task("a"), verifier("va", "a"), task("b", dependsOn=["a"]), verifier("vb", "b"))
    claim = host.claim("--agent", "host")
    write(claim, "a.txt")
    claim = host.report(claim)
    assert claim["reported"]["outcome"] == "landed"
    write(claim, "b.txt")
    assert not host.report(claim, SUCCESS, "--timeout-sec=0")["reported"]["settled"]
    assert "reported already" in host.refused(claim)
    scratch.signal("go")
    assert host.claim("--wait")["status"] == "done"


def test_a_claim_does_not_start_a_run_that_has_nothing_for_it(scratch):
    scratch.plan(task("a"))
    assert 'agent = "external"' in scratch.baton("claim", "job", code=2).stderr
    assert not scratch.json("status", "job")["started"]
    scratch.configure(agent="external")
    assert "external." in scratch.baton("claim", "job", "--agent=scripted", code=2).stderr


def test_a_slug_names_the_run_from_inside_a_claimed_checkout(scratch, host):
    scratch.plan(task("a"))
    claim = host.claim()
    write(claim, "a.txt")
    scratch.baton("report", "job", claim["id"], cwd=claim["checkout"], stdin=SUCCESS)
    assert "a.txt" in scratch.files()


def test_a_claim_has_a_real_folder_that_no_later_turn_shares(scratch, host):
    host.configure(max_parallel=1)
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    first = host.claim()
    folder = Path(first["checkout"])
    assert scratch.git("rev-parse", "--show-toplevel", cwd=folder) == str(folder)
    write(first, "a.txt")
    second = scratch.json("report", "job", first["id"], cwd=folder, stdin=SUCCESS)
    folder.mkdir()
    write(first, "late.txt")
    write(second, "b.txt")
    assert host.report(second)["status"] == "done"
    assert scratch.files() == {"README.md", "a.txt", "b.txt"}


def test_a_report_names_the_files_that_conflict(scratch, host):
    scratch.plan(task("a"), task("b"))
    claims = [host.claim("--wait"), host.claim("--wait")]
    for claim in claims:
        write(claim, "one.txt", claim["task"])
        write(claim, "two.txt", claim["task"])
        gates = host.report(claim)["reported"]["gates"]
    assert "conflict: failed. It conflicts with the result branch in: one.txt, two.txt" in gates

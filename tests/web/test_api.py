"""The JSON API, on real runs of scripted agents."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from tests.gates.suite import project
from tests.harness import eventually, task, verifier


def changed(dashboard, **query):
    (file,) = dashboard.get("runs/job/changes", **query)["files"]
    return [(line["kind"], line["text"]) for hunk in file["hunks"] for line in hunk["lines"]]


def test_a_finished_run_can_be_read_down_to_each_turn(scratch, dashboard):
    scratch.configure(check="! grep -rq wrong --include=*.txt .")
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "sub", "type": "subplanner"}]' ;;
      sub.1) add_tasks '[{"name": "diff"}]' ;;
      diff.1) echo wrong > a.txt; ok First. ;;
      diff.2) echo right > a.txt; ok Second. ;;
      *) ok ;;
    esac""")
    assert dashboard.get("runs") == []
    assert dashboard.post("runs", 201, goal="job: The goal")["slug"] == "job"
    eventually(lambda: dashboard.get("runs")[0]["status"] != "running")

    (card,) = dashboard.get("runs")
    assert (card["status"], card["title"], card["counts"]) == ("done", "The goal", {"done": 2})
    assert (card["costUsd"], card["uncountedTurns"]) == (None, 6)
    plain = scratch.tasks()["sub/diff"]
    assert plain.items() < dashboard.tasks()["sub/diff"].items()

    found = dashboard.get("runs/job/tasks/sub%2Fdiff")
    first, second = found["turns"]
    assert (first["causes"], second["causes"], second["costUsd"]) == ([], ["a repair"], None)
    assert [(each["state"], each["group"]) for each in found["turns"]] == [
        ("rejected", "failed"),
        ("done", "done"),
    ]
    checks = [(e["result"], e["turn"]) for e in found["evidence"] if e["gate"] == "check"]
    assert checks == [("failed", first["id"]), ("passed", second["id"])]
    assert changed(dashboard, turn=first["id"]) == [("added", "wrong")]
    assert changed(dashboard, turn=second["id"]) == [("removed", "wrong"), ("added", "right")]
    (commit,) = dashboard.get("runs/job/commits")
    for query in ({}, {"task": "sub/diff"}, {"commit": commit["id"], "path": "a.txt"}):
        assert changed(dashboard, **query) == [("added", "right")]
    assert "no commit" in dashboard.get("runs/job/changes", 409, commit="--all")["error"]
    assert dashboard.get("runs/job/handoff", turn=first["id"])["markdown"][0]["tag"] == "h2"
    scratch.git("config", "diff.noprefix", "true")
    patch = scratch.baton("diff", "job", "--turn", first["id"]).stdout
    assert patch.endswith("+++ b/a.txt\n@@ -0,0 +1 @@\n+wrong\n")
    assert "rejected  by the check gate" in scratch.baton("turns", "job", "diff").stdout
    assert "First." in dashboard.get("runs/job/handoff", turn=first["id"])["text"]
    assert "Second." in dashboard.get("runs/job/handoff", task="sub/diff")["text"]
    assert dashboard.get("runs/job/prompt", turn=first["id"])["text"] == scratch.prompt("diff.1")
    assert dashboard.get("runs/job/prompt", task="sub/diff")["text"] == scratch.prompt("diff.2")
    assert "+right" in dashboard.get("runs/job/diff", task="sub/diff")["text"]
    assert "+right" in dashboard.get("runs/job/diff")["text"]
    assert "repair" in dashboard.get("runs/job/log")[0]["message"]

    said = dashboard.get(f"runs/job/turns/{first['id']}/transcript")
    assert said["entries"][-1]["text"] == "First."
    rest = dashboard.get(f"runs/job/turns/{first['id']}/transcript", offset=said["offset"])
    assert rest == {"entries": [], "offset": said["offset"]}

    timeline = dashboard.get("runs/job/timeline")
    assert timeline["criticalPath"] == ["root", "sub", "sub/diff", "sub", "root"]
    assert [(each["task"], each["gate"]) for each in timeline["marks"]] == [("sub/diff", "check")]
    assert "has ended" in dashboard.post("runs/job/andon/raise", 409, reason="Late")["error"]


def test_candidates_stand_side_by_side_and_tests_are_counted_over_time(scratch, dashboard):
    project(scratch, broken="one")
    scratch.agent("[ $BATON_CANDIDATE = 1 ] && echo bad > two || echo good > one; ok")
    scratch.plan(task("a", candidates=2))
    scratch.run()
    found = dashboard.get("runs/job/tasks/a")
    assert [(c["state"], c["chosen"], c["files"], c["tests"]) for c in found["candidates"]] == [
        ("not chosen", False, ["two"], {"passed": 0, "total": 2}),
        ("done", True, ["one"], {"passed": 2, "total": 2}),
    ]
    assert [(each["task"], each["why"]) for each in found["turns"]] == [("a-candidate-2", "landed")]
    points = [(each["kind"], each["passed"]) for each in dashboard.get("runs/job/tests")]
    assert (points[0], points[-1], ("check", 0) in points) == (("base", 1), ("landing", 2), True)


def test_nothing_moves_once_the_engine_and_its_agents_are_dead(scratch, dashboard):
    scratch.agent("[ $N = 1 ] && { signal began; await never; }; work")
    scratch.plan(task("a"))
    engine = scratch.start()
    scratch.await_signal("began")
    assert "no handoff yet (working: turn 1" in scratch.baton("handoff", "job", "a", code=2).stderr
    engine.kill()
    engine.wait()
    eventually(lambda: dashboard.get("runs")[0]["stalled"])
    assert dashboard.tasks()["a"]["state"] == "working"

    # All at once, as in a power cut, so that no supervisor reports its agent's death.
    for end in (psutil.Process.suspend, psutil.Process.kill):
        for process in scratch.processes(lambda command: "ui" not in command):
            with suppress(psutil.NoSuchProcess):
                end(process)
    (card,) = eventually(lambda: [each for each in dashboard.get("runs") if each["haltedAt"]])
    assert (card["state"], card["moving"], card["uncountedTurns"]) == ("interrupted", [], 1)
    (turn,) = dashboard.get("runs/job/tasks/a")["turns"]
    assert (turn["state"], turn["finishedAt"] is None) == ("interrupted", False)
    assert not any(each.get("open") for each in dashboard.get("runs/job/timeline")["spans"])
    status = scratch.baton("status", "job").stdout
    assert "a: turn 1 was lost" in status and "last moved" in status

    dashboard.post(f"runs/job/{card['holds'][0]['control']['path']}")
    eventually(lambda: dashboard.get("runs")[0]["status"] == "done")
    assert dashboard.tasks()["a"]["uncountedTurns"] == 2


def test_a_request_that_is_sent_twice_acts_once(scratch, dashboard):
    scratch.agent("signal began; await never")
    scratch.board('[lines.x]\nend_node = "m"\nnodes.m.task = "Work"')
    scratch.start()
    scratch.await_signal("began")

    def move(node="m"):
        path, headers = "/api/runs/job/lines/x/goto", {"Idempotency-Key": "one"}
        return dashboard.http.post(path, json={"node": node}, headers=headers).json()

    assert "no node" in move("nowhere")["error"]
    with ThreadPoolExecutor() as clicks:
        replies = [*clicks.map(move, "mm"), move()]
    assert [each["said"] for each in replies] == [replies[0]["said"]] * 3
    assert [each["message"] for each in dashboard.get("runs/job/log")] == [
        "x: moved by the operator to m"
    ]
    first = dashboard.get("runs/job/tasks/x")["turns"][0]
    said = dashboard.get("runs/job/handoff", turn=first["id"])["text"]
    assert said == "This turn left no handoff: moved by the operator to m.\n"


def test_the_critical_path_follows_what_each_task_waited_for(scratch, dashboard):
    scratch.agent("""case $T in
      slow) await go; work ;;
      judge) verdict unit-test-verified ;;
      *) work ;;
    esac""")
    last = task("last", dependsOn=["quick", "slow"])
    scratch.plan(task("quick"), task("slow"), verifier("judge", "slow"), last)
    run = scratch.start()
    eventually(lambda: dashboard.get("runs") and dashboard.tasks()["quick"]["phase"] == "done")
    spans = dashboard.get("runs/job/timeline")["spans"]
    assert [span["task"] for span in spans if span.get("open")] == ["slow"]
    scratch.signal("go")
    assert run.wait() == 0
    assert dashboard.get("runs/job/timeline")["criticalPath"] == ["slow", "judge", "slow", "last"]


def test_the_stream_sends_everything_once_and_then_only_changes(scratch, dashboard):
    scratch.agent("echo Thinking; await never")
    scratch.plan(task("a"), task("b"))
    scratch.start()
    eventually(lambda: len(scratch.turns()) == 2)
    with dashboard.http.stream("GET", "/api/events?run=job") as stream:
        updates = (json.loads(line[len("data: ") :]) for line in stream.iter_lines() if line)
        update = next(updates)
        assert [each["key"] for each in update["run"]["tasks"]] == ["a", "b"]
        while len(update.get("activity", {})) < 2:
            update = next(updates)
        assert {each["text"] for each in update["activity"].values()} == {"Thinking"}
        scratch.baton("cancel", "job", "b")
        changed = next(each["run"]["tasks"] for each in updates if each.get("run", {}).get("tasks"))
    assert [(each["key"], each["group"]) for each in changed] == [("b", "stopped")]


def test_bad_requests_name_their_cause_and_change_nothing(scratch, dashboard):
    scratch.agent("handoff blocked")
    scratch.plan(task("a"))
    scratch.run(code=1)
    before = dashboard.tasks(), dashboard.get("inbox")
    assert dashboard.get("runs/job/tasks/a")["turns"][0]["state"] == "unfinished"

    assert "no run nope" in dashboard.get("runs/nope", 404)["error"]
    assert "Did you mean" in dashboard.get("runs/job/tasks/aa", 404)["error"]
    assert "?task=" in dashboard.get("runs/job/prompt", 400)["error"]
    assert "no prompt" in dashboard.get("runs/job/prompt", 409, turn="../..")["error"]
    assert "no finished turn" in dashboard.get("runs/job/handoff", 409, turn="x")["error"]
    assert "whole number" in dashboard.get("runs/job/log", 400, after="9" * 30)["error"]
    assert "goal is empty" in dashboard.post("runs", 409, goal=" ")["error"]
    assert "nowhere" in dashboard.post("runs", 409, goal="Do it", ref="nowhere")["error"]
    assert "`goal`" in dashboard.post("runs", 400)["error"]
    assert "`cascde`" in dashboard.post("runs/job/tasks/a/cancel", 400, cascde=True)["error"]
    assert "no task" in dashboard.post("runs/job/tasks//cancel", 404)["error"]
    assert "answer is empty" in dashboard.post("runs/job/inbox/q1/answer", 409, text=" ")["error"]
    wrong_type = dashboard.post("runs/job/inbox/q1/answer", 400, text=1)
    assert wrong_type == {"error": "`text` must be text."}
    assert "no open question" in dashboard.post("runs/job/inbox/q9/answer", 409, text="x")["error"]
    assert "no line" in dashboard.post("runs/job/lines/a/pause", 409)["error"]
    assert "reason" in dashboard.post("runs/job/andon/raise", 409, reason="")["error"]
    for body, status in ((b"{", 400), (b'{"goal": "\xff"}', 400), (b" " * 5_000_000, 413)):
        assert dashboard.http.post("/api/runs", content=body).status_code == status
    assert (dashboard.tasks(), dashboard.get("inbox")) == before


def test_a_damaged_or_removed_run_does_not_hide_the_others(scratch, dashboard):
    scratch.plan(task("a"))
    scratch.run()
    damaged = scratch.repo / ".git/baton/damaged"
    damaged.mkdir()
    (damaged / "store.db").write_text("This is no database. " * 100)
    assert [each["slug"] for each in dashboard.get("runs")] == ["job"]
    assert "not a database" in dashboard.get("runs/damaged", 409)["error"]
    shutil.rmtree(scratch.repo / ".git/baton/job")
    assert dashboard.get("runs") == []

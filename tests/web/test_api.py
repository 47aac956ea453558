"""The JSON API, on real runs of scripted agents."""

import json
import shutil

from tests.harness import eventually, task, verifier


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
    checks = [each["result"] for each in found["evidence"] if each["gate"] == "check"]
    assert checks == ["failed", "passed"]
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

    path = dashboard.get("runs/job/timeline")["criticalPath"]
    assert path == ["root", "sub", "sub/diff", "sub", "root"]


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

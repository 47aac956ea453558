"""Silent stalls, restarts, runaway cost, unseen questions and awkward text."""

import json
import signal
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from tests.harness import eventually, task


def landed(scratch):
    return sum(each["phase"] == "done" for each in scratch.tasks().values())


def test_ten_workers_end_while_the_planner_is_mid_turn(scratch):
    names = [f"w{n}" for n in range(10)]
    tasks = ", ".join(f'{{"name": "{name}"}}' for name in ["first", *names])
    scratch.configure(max_parallel=12)
    scratch.agent(f"""case $T.$N in
      root.1) add_tasks '[{tasks}]' ;;
      root.2) signal planning; await go; remove_task first ;;
      root.*) ok ;;
      first.*) handoff blocked ;;
      *) await planning; echo x > $T.txt; ok "Token-$T." ;;
    esac""")
    scratch.baton("kickoff", "job: Go")
    eventually(lambda: landed(scratch) == 10)
    scratch.signal("go")
    scratch.run()
    heard = "".join(scratch.prompt(turn) for turn in scratch.turns() if turn.startswith("root"))
    assert [heard.count(f"Token-{name}.") for name in names] == [1] * 10


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_an_agent_that_is_killed_from_outside_is_retried_and_then_reported(scratch, sandbox):
    scratch.configure(sandbox=sandbox)
    scratch.agent("exec sleep 60$N")
    scratch.plan(task("a"))
    engine = scratch.start()
    for turn in "12":
        (agent,) = eventually(partial(scratch.processes, ["sleep", f"60{turn}"].__eq__))
        agent.kill()
    assert engine.wait() == 1
    assert scratch.state()["a"]["failureMode"] == "unknown"


def test_one_slot_and_a_tree_three_planners_deep(scratch):
    scratch.configure(max_parallel=1)
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "two", "type": "subplanner"}]' ;;
      two.1) add_tasks '[{"name": "three", "type": "subplanner"}]' ;;
      three.1) add_tasks '[{"name": "a"}, {"name": "b"}]' ;;
      a.1|b.1) work ;;
      *) ok ;;
    esac""")
    scratch.kickoff()
    assert scratch.files() == {"README.md", "a.txt", "b.txt"}
    assert set(scratch.state("job--two--three")) == {"a", "b"}


def test_a_child_that_holds_stdout_does_not_hold_the_result(scratch):
    scratch.agent("sleep 600 & work")
    scratch.plan(task("a"))
    scratch.run()
    eventually(lambda: not scratch.processes())


def test_an_agent_that_prints_its_result_and_never_exits(scratch):
    result = json.dumps({"type": "result", "subtype": "success", "result": "## Status: success"})
    scratch.agent(f"touch a.txt; echo '{result}'; sleep 600")
    speaks_json = {"kind": "claude", "command": [str(scratch.root / "agent.sh")]}
    scratch.configure(agents={"scripted": speaks_json})
    scratch.plan(task("a"))
    scratch.run()
    assert ("a.txt" in scratch.files(), scratch.turns()) == (True, ["a.1"])


@pytest.mark.parametrize("moment", ["before", "during", "after"])
def test_what_a_line_waits_for_arrives_around_the_moment_that_it_goes_idle(scratch, moment):
    scratch.agent(r"""case $T.$N in
      wait.1) await idle; returns idle waiting none 'waiting_on: other/answer' ;;
      answer.1) await answer; returns done complete none '\nCompleted: It is 42.' ;;
      *) returns done complete ;;
    esac""")
    scratch.board("""lines.first = {end_node = "wait", nodes.wait.task = "Ask."}
        lines.other = {end_node = "answer", nodes.answer.task = "Tell."}""")
    engine = scratch.start()
    eventually(lambda: len(scratch.turns()) == 2)
    if moment != "during":
        word, line = ("answer", "other") if moment == "before" else ("idle", "first")
        scratch.signal(word)
        eventually(lambda: scratch.json("board", "job")["lines"][line]["status"] != "active")
    scratch.signal("idle")
    scratch.signal("answer")
    assert engine.wait() == 0
    assert "It is 42." in scratch.prompt("wait.2")


def test_a_silent_agent_is_ended_and_retried(scratch):
    scratch.configure(silence_timeout="2s")
    scratch.agent("[ $N != 1 ] || sleep 600; work")
    scratch.plan(task("a"))
    scratch.run()
    assert "retrying" in scratch.attention()


def test_a_nested_question_and_an_agent_that_reads_stdin(scratch):
    scratch.agent("""case $T.$N in
      sub.1) add_tasks '[{"name": "stuck"}, {"name": "reader"}]' ;;
      sub.*) ok ;;
      stuck.1) handoff blocked 'Which database?' ;;
      *) read reply; work ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"), task("other"))
    scratch.run("--exit-on-all-done", code=1)
    (question,) = scratch.json("inbox")
    assert question["subject"] == "sub/stuck"
    assert "Which database?" in question["question"]
    assert [scratch.tasks()[key]["phase"] for key in ("other", "sub/reader")] == ["done", "done"]
    scratch.run(code=1)
    assert scratch.json("inbox") == [question]
    scratch.baton("answer", "job", question["id"], "SQLite")
    scratch.run()


def test_the_engine_is_killed_with_three_agents_running_and_one_ends_meanwhile(scratch):
    scratch.agent("await go-$T; work")
    scratch.plan(task("a"), task("b"), task("c"))
    engine = scratch.start()
    eventually(lambda: len(scratch.turns()) == 3)
    engine.kill()
    scratch.signal("go-a")
    eventually(lambda: scratch.git("branch", "--list", "orch/job/a"))
    again = scratch.start()
    scratch.signal("go-b")
    scratch.signal("go-c")
    assert (engine.wait(), again.wait()) == (-9, 0)
    assert sorted(scratch.turns()) == ["a.1", "b.1", "c.1"]
    assert len(scratch.files()) == 4


def test_two_runs_at_once_are_one_engine(scratch):
    scratch.plan(*(task(f"t{n}") for n in range(6)))
    engines = [scratch.start() for _ in range(3)]
    assert [each.wait() for each in engines] == [0, 0, 0]
    assert len(scratch.turns()) == 6


def test_a_background_engine_that_crashes_comes_back(scratch):
    scratch.agent("""case $T.$N in
      root.1) await go; add_tasks '[{"name": "a"}]' ;; root.*) ok ;; *) work ;;
    esac""")
    scratch.baton("kickoff", "job: Go")
    eventually(scratch.turns)
    keepers = scratch.processes(lambda command: "baton.background.engine_restarter" in command)
    _, engine, *_ = sorted(keepers, key=lambda each: (each.create_time(), each.pid))
    engine.kill()
    scratch.signal("go")
    eventually(lambda: scratch.json("status", "job")["status"] == "done")
    assert scratch.turns() == ["root.1", "a.1", "root.2"]


def test_after_a_reboot_status_says_to_resume(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;; root.*) ok ;;
      a.1) echo half > half.txt; signal working; sleep 600 ;; *) work ;;
    esac""")
    scratch.baton("kickoff", "job: Go")
    scratch.await_signal("working")
    for process in scratch.processes():
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    scratch.close()
    assert "`baton resume`" in scratch.baton("status").stdout
    scratch.baton("resume")
    scratch.run()
    assert scratch.files() == {"README.md", "half.txt", "a.txt"}


def test_ctrl_c_stops_dispatching_and_says_how_to_go_on(scratch):
    scratch.agent("signal working; await go; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    engine = scratch.start()
    scratch.await_signal("working")
    engine.send_signal(signal.SIGINT)
    assert engine.wait() == 130
    said = (scratch.root / "background.log").read_text()
    assert "baton run job" in said
    assert "baton kill job" in said
    scratch.signal("go")
    eventually(lambda: not scratch.processes())
    assert scratch.turns() == ["a.1"]


def test_planners_that_each_publish_five_subplanners_are_stopped_by_the_limits(scratch):
    five = ", ".join(f'{{"name": "s{n}", "type": "subplanner"}}' for n in range(5))
    scratch.agent(f"[ $N != 1 ] || add_tasks '[{five}]'")
    scratch.configure(max_turns=4, max_depth=2)
    scratch.kickoff(code=1)
    assert len(scratch.turns()) == 4
    assert {each["subject"] for each in scratch.json("inbox")} == {"max_turns", "max_depth"}

    scratch.configure(max_turns=100, max_depth=2)
    scratch.run(code=1)
    assert len(scratch.turns()) == 6
    (question,) = scratch.json("inbox")
    scratch.configure(max_turns=9, max_depth=2)
    assert "number above 2" in scratch.baton("answer", "job", question["id"], "yes", code=2).stderr
    scratch.baton("answer", "job", question["id"], "3")
    scratch.run(code=1)
    assert len(scratch.turns()) == 9


def test_a_quota_error_pauses_the_agent_until_its_reset_time(scratch):
    scratch.agent("""[ -e $NOTES/reset ] || echo $(( $(date +%s) + 3 )) > $NOTES/reset
      if [ $(date +%s) -lt $(cat $NOTES/reset) ]
      then echo "usage limit reached|$(cat $NOTES/reset)" >&2; exit 75; fi; work""")
    scratch.configure(max_parallel=1)
    scratch.plan(task("a", maxAttempts=1), task("b"))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.2", "b.1"]
    assert scratch.json("status", "job")["turns"] == 2


def test_429_whenever_more_than_two_run(scratch):
    scratch.agent("""for seat in 1 2; do
        if mkdir $NOTES/seat$seat 2> /dev/null
        then sleep 0.3; rmdir $NOTES/seat$seat; work; exit; fi
      done; exit 75""")
    scratch.configure(max_parallel=6)
    scratch.plan(*(task(f"t{n}", maxAttempts=1) for n in range(12)))
    scratch.run()
    assert len(scratch.files()) == 13
    assert len(scratch.turns()) - 12 <= 10


def test_forty_handoffs_make_a_megabyte_prompt_that_arrives_intact(scratch):
    filler = "\"quoted\" 'single' `tick` $(x) \\n 导出 é\n" * 700
    (scratch.notes / "filler").write_text(filler)
    scratch.agent("ok; cat $NOTES/filler; echo end of $T")
    scratch.plan(
        *(task(f"t{n}") for n in range(40)), task("z", dependsOn=[f"t{n}" for n in range(40)])
    )
    scratch.run()
    prompt = scratch.prompt("z.1")
    assert len(prompt.encode()) > 1 << 20
    assert all(f"{filler}end of t{n}\n" in prompt for n in range(40))


def test_text_stays_text(scratch):
    awkward = (
        "-rf {{x}} {% if %} $(touch $NOTES/ran) `x` <script> <!channel> [/bold] \x1b]0;title\x07"
    )
    (scratch.notes / "awkward").write_text(awkward)
    scratch.agent("echo x > ./$T.txt; handoff blocked; cat $NOTES/awkward; cat $NOTES/awkward >&2")
    scratch.plan(task("-a", scopedGoal=awkward), goal=awkward)
    shown = [scratch.run(code=1).stdout]
    shown += [scratch.baton(name, "job").stdout for name in ("status", "tree", "inbox")]
    shown += [scratch.baton(name, "job", "--", "-a").stdout for name in ("tail", "inspect")]
    assert scratch.prompt("-a.1").count(awkward) == 2
    assert awkward[:40] in scratch.git("log", "-1", "orch/job/-a")
    assert "\\x1b]0;title" in "".join(shown)
    assert "\x1b" not in "".join(shown) + scratch.attention()
    assert not (scratch.notes / "ran").exists()


@pytest.mark.parametrize("stream", ["1", "2"])
def test_an_agent_that_prints_a_gigabyte_leaves_memory_flat(scratch, stream):
    scratch.agent(f"yes 'a line of chatter' | head -c 1000000000 >&{stream}; echo; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"], agent="quiet"))
    scratch.configure(agents={"quiet": scratch.agent("work", "quiet")})
    engine, peak = scratch.start(), 0
    while engine.poll() is None:
        for process in scratch.processes():
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.Error:
                continue
        time.sleep(0.05)
    kept = [
        path for path in scratch.repo.rglob("*") if path.is_file() and path.stat().st_size > 1e9 - 1
    ]
    for path in kept:
        path.unlink()
    assert engine.returncode == 0
    assert peak < 150 << 20
    assert stream == "2" or (kept and "bytes cut" in scratch.prompt("b.1"))


@pytest.mark.parametrize(
    ("tasks", "padding", "limit"), [(1, 17 << 20, "16 MB"), (20_001, 0, "20,000")]
)
def test_a_plan_over_a_stated_limit_is_refused(scratch, tasks, padding, limit):
    scratch.plan(*(task(f"t{n}") for n in range(tasks)), summary="x" * padding)
    assert limit in scratch.run(code=2).stderr

"""Task lines through the CLI: rounds, waits, questions, records and the operator's hand."""

import json

from tests.harness import eventually

CHAIN = """
goal = "Ship it"
[lines.code]
goal = "All of it works"
end_node = "close"
done_when = "test -f test.txt"
nodes.build = {owner = "code", task = "Build it.", next_on_done = "test"}
nodes.test = {owner = "verify", task = "Test it.", next_on_done = "close"}
nodes.close = {}
"""
ONE = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n'
LOOP = """[lines.x]
max_rounds = 99
nodes.a = {task = "A", next_on_done = "b"}
nodes.b = {task = "B", next_on_done = "a"}
"""
ROUND = "echo $N > $T.txt; returns autopilot complete"


def lines(scratch):
    return scratch.json("board", "job")["lines"]


def test_a_line_runs_to_its_end_and_leaves_its_records(scratch):
    other = scratch.agent(
        f"echo $BATON_ROLE $BATON_LINE $BATON_NODE > $NOTES/who; {ROUND}", "other"
    )
    scratch.configure(agents={"other": other}, roles={"verify": {"agent": "other"}})
    scratch.agent(
        rf"{ROUND} verify '\nGoal: Build\nChanged files: lies.txt\nRisk: Low\nRemember: Use tabs.'"
    )
    scratch.board(CHAIN)
    (scratch.workspace() / "MEMORY.md").write_bytes(b"\xef\xbb\xbfNever force-push.\r\n")
    (scratch.workspace() / "AGENT_TASK_BOARD.md").write_text("My own notes.\n")
    scratch.run()
    assert scratch.turns() == ["build.1", "test.1"]
    assert (scratch.notes / "who").read_text() == "verify code test\n"
    assert scratch.files() == {"README.md", "build.txt", "test.txt"}
    assert (lines(scratch)["code"]["status"], lines(scratch)["code"]["current_node"]) == (
        "done",
        "close",
    )

    for wanted in ("All of it works", "Test it.", "Risk: Low", "Never force-push.", "- Use tabs."):
        assert wanted in scratch.prompt("test.1")
    assert (
        (scratch.workspace() / "MEMORY.md")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfNever force-push.\r\n")
    )
    view = (scratch.workspace() / "AGENT_TASK_BOARD.md").read_text()
    assert view.startswith("My own notes.\n")
    assert "- Status: done" in view
    memory = "".join(day.read_text() for day in (scratch.workspace() / "memory").iterdir())
    assert "- Changed files: build.txt" in memory
    assert memory.count("\n## ") == 3


def test_a_line_closes_only_when_done_when_passes(scratch):
    scratch.agent("[ $T != close ] || touch test.txt; returns autopilot complete")
    scratch.board(f'records_dir = "{scratch.root}/records"\n{CHAIN}')
    scratch.run()
    assert scratch.turns() == ["build.1", "test.1", "close.1"]
    assert "`test -f test.txt` failed" in scratch.prompt("close.1")
    assert "- Node: close" in (scratch.root / "records/.learnings/ERRORS.md").read_text()


def test_the_standing_memory_stays_small_and_inside_its_block(scratch):
    scratch.agent(r"""echo $N > n.txt; [ $N = 14 ] && status=complete || status=partial
      returns autopilot $status none "\nRemember: $N <!-- baton:end --> $(seq -s ' ' 300)" """)
    scratch.board(ONE)
    scratch.run()
    memory = (scratch.workspace() / "MEMORY.md").read_text()
    assert len(memory.encode()) <= 8192
    assert memory.count("<!-- baton:end -->") == 1
    assert ("\n- 14 " in memory, "\n- 1 " in memory) == (True, False)


def test_a_node_waits_for_another_line_and_gets_its_report_and_code(scratch):
    scratch.agent(rf"ls > $NOTES/saw.$T; {ROUND} none '\nCompleted: The schema is frozen.'")
    scratch.board(
        CHAIN + '[lines.docs]\nend_node = "d"\nnodes.d = {task = "Write.", after = ["code/build"]}'
    )
    scratch.run()
    assert "build.txt" in (scratch.notes / "saw.d").read_text()
    assert "A report has come from code/build" in scratch.prompt("d.1")
    assert "The schema is frozen." in scratch.prompt("d.1")


def test_a_question_stops_one_line_and_its_answer_resumes_it(scratch):
    scratch.agent(rf"""case $T.$N in
      n.1) returns need_user waiting user '\nShall it be blue?' ;; *) {ROUND} ;;
    esac""")
    scratch.board(CHAIN + ONE)
    scratch.run(code=1)
    assert {name: line["status"] for name, line in lines(scratch).items()} == {
        "code": "done",
        "x": "need_user",
    }
    (question,) = scratch.json("inbox", "job")
    assert "Shall it be blue?" in question["question"]
    scratch.baton("answer", "job", question["id"], "Green.")
    eventually(lambda: lines(scratch)["x"]["status"] == "done")
    assert "Green." in scratch.prompt("n.2")
    assert (
        "no open question" in scratch.baton("answer", "job", question["id"], "Again", code=2).stderr
    )


def test_a_decorated_return_in_chinese_moves_the_line_like_a_clean_one(scratch):
    (scratch.notes / "reply").write_text(
        "好的，完成了。\n\n- **Tag**： `AUTOPILOT`\n- **line**：x\n- **node**：`n`\n"
        "- **goal_status**： complete\n- **next_role**： none\n\n目标：导出\n风险：无\n"
    )
    scratch.agent("cat $NOTES/reply")
    scratch.board(ONE)
    scratch.run()
    assert scratch.turns() == ["n.1"]
    assert scratch.json("validate", scratch.notes / "reply")["action"] == "advance"


def test_a_value_outside_the_protocol_is_restated_once_and_then_asked_about(scratch):
    scratch.agent("returns autopilot half_done")
    scratch.board(ONE)
    scratch.run(code=1)
    assert scratch.turns() == ["n.1", "n.2"]
    assert "half_done" in scratch.json("inbox")[0]["question"]
    assert lines(scratch)["x"]["status"] == "blocked"


def test_pause_resume_goto_and_stop(scratch):
    scratch.agent("echo $N > $T.txt; signal $T.$N; await go-$T.$N; returns autopilot complete")
    scratch.board(LOOP)
    engine = scratch.start()
    scratch.await_signal("a.1")
    scratch.baton("line", "pause", "job", "x")
    scratch.signal("go-a.1")
    assert engine.wait() == 1
    assert (lines(scratch)["x"]["status"], lines(scratch)["x"]["current_node"]) == ("paused", "b")
    scratch.baton("line", "resume", "job", "x")
    scratch.await_signal("b.1")
    assert "Nodes: a, b" in scratch.baton("line", "goto", "job", "x", "c", code=2).stderr
    scratch.baton("line", "goto", "job", "x", "a")
    scratch.await_signal("a.2")
    scratch.baton("line", "stop", "job", "x")
    scratch.run()
    assert scratch.turns() == ["a.1", "b.1", "a.2"]
    assert (scratch.show("a.txt"), scratch.files()) == ("1", {"README.md", "a.txt"})
    assert (scratch.show("a.txt", "orch/job/x"), scratch.show("b.txt", "orch/job/x")) == ("2", "1")


def test_the_board_can_be_edited_during_a_run(scratch):
    scratch.agent(f"signal $T; [ $T != n ] || await build; {ROUND}")
    scratch.board(ONE)
    engine = scratch.start()
    scratch.await_signal("n")
    scratch.board(CHAIN + ONE)
    assert engine.wait() == 0
    assert sorted(scratch.turns()) == ["build.1", "n.1", "test.1"]


def test_a_board_whose_waits_can_never_be_met_is_refused(scratch):
    scratch.board(
        ONE.replace('"Work."', '"Work.", after = ["y/m"]')
        + '[lines.y]\nend_node = "m"\nnodes.m = {task = "Work.", after = ["x/n"]}'
    )
    assert "after" in scratch.run(code=2).stderr
    assert scratch.turns() == []


def test_a_node_can_be_a_whole_tree(scratch):
    scratch.agent(rf"""case $BATON_ROLE.$N in
      subplanner.1) add_tasks '[{{"name": "left"}}, {{"name": "right"}}]' ;;
      subplanner.*) ok 'Both halves are in.' ;;
      worker.*) work ;;
      *) {ROUND} ;;
    esac""")
    scratch.board(CHAIN.replace('task = "Build it."', 'task = "Build it.", tree = true'))
    scratch.run()
    assert scratch.files() == {"README.md", "left.txt", "right.txt", "test.txt"}
    assert "Both halves are in." in scratch.prompt("test.1")


def test_kickoff_has_a_planner_draft_the_board(scratch):
    (scratch.notes / "board").write_text(CHAIN)
    scratch.agent(f"""case $T.$N in
      root.1) sed 's/"close"}}/"nowhere"}}/' $NOTES/board > "$BATON_PLAN" ;;
      root.2) sed -i 's/nowhere/close/' "$BATON_PLAN" ;;
      *) {ROUND} ;;
    esac""")
    started = json.loads(scratch.kickoff("job: Keep shipping", "--lines").stdout)
    assert "nowhere" in scratch.prompt("root.2")
    assert scratch.turns() == ["root.1", "root.2", "build.1", "test.1"]
    assert (scratch.workspace() / "board.toml").read_text() == CHAIN
    assert scratch.json("board", started["workspace"])["status"] == "done"


def test_a_return_whose_report_has_a_status_is_still_a_return(scratch):
    header = "tag: autopilot\nline: x\nnode: n\ngoal_status: partial\nnext_role: none\n"
    scratch.write({"reply.md": f"{header}\n## Status\npartial\n"})
    assert scratch.json("validate", "reply.md")["kind"] == "return"

"""Lines where they meet trees, edits, the operator and each other."""

from tests.harness import eventually, task

ONE = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n'
ONE_THEN = '[lines.x]\nnodes.n = {task = "Work.", next_on_done = "e"}\n'
ROUND = "echo $N > $T.txt; returns autopilot complete"


def test_a_tree_continues_from_a_round_that_failed_its_gate(scratch):
    scratch.configure(check="test ! -e bad")
    scratch.agent("""case $BATON_ROLE.$N in
      code.*) touch precious bad; returns autopilot partial ;;
      subplanner.1) add_tasks '[{"name": "first"}, {"name": "mend", "dependsOn": ["first"]}]' ;;
      subplanner.*) ok ;; *) [ $T = mend ] && rm bad; work ;;
    esac""")
    scratch.board("""[lines.x]
      end_node = "t"
      nodes.n = {owner = "code", task = "Try.", next_on_done = "t", next_on_partial = "t"}
      nodes.t = {task = "Finish.", tree = true}""")
    (scratch.workspace() / "MEMORY.md").write_text("Never force-push.\n")
    scratch.run()
    assert scratch.files() == {"README.md", "precious", "first.txt", "mend.txt"}
    assert "`test ! -e bad` failed" in scratch.prompt("t.1")
    assert all("Never force-push." in scratch.prompt(turn) for turn in scratch.turns())
    crawled = [each["name"] for each in scratch.json("crawl", "job")["tasks"]]
    assert {"first", "mend"} <= set(crawled)


def test_a_round_continues_from_a_tree_that_was_left(scratch):
    scratch.agent(f"""case $BATON_ROLE.$T.$N in
      subplanner.*.1) add_tasks '[{{"name": "a"}}]' ;; subplanner.*) handoff blocked ;;
      worker.a.*) work ;; *) {ROUND} ;;
    esac""")
    scratch.board("""[lines.x]
      end_node = "e"
      nodes.t = {task = "Big.", tree = true, next_on_done = "e"}
      nodes.e = {owner = "code", task = "End."}""")
    scratch.run(code=1)
    scratch.baton("line", "goto", "job", "x", "e")
    scratch.run()
    assert scratch.files() == {"README.md", "a.txt", "e.txt"}


def test_a_tree_under_way_is_told_of_its_nodes_new_task(scratch):
    scratch.agent("""case $BATON_ROLE.$N in
      subplanner.1) add_tasks '[{"name": "a"}]' ;; subplanner.*) signal woken; ok ;;
      *) signal a; await woken; work ;;
    esac""")
    scratch.board(ONE.replace('"Work."', '"Work.", tree = true'))
    engine = scratch.start()
    scratch.await_signal("a")
    scratch.board(ONE.replace('"Work."', '"Something else.", tree = true'))
    assert engine.wait() == 0
    assert "It is now:\n\nSomething else." in scratch.prompt("n.2")


def test_stopping_a_line_sets_going_the_one_that_waited_for_it(scratch):
    scratch.agent(f"case $BATON_LINE in x) returns blocked blocked ;; *) {ROUND} ;; esac")
    scratch.board(ONE + '[lines.y]\nend_node = "m"\nnodes.m = {task = "Then.", after = ["x/n"]}')
    scratch.run(code=1)
    assert (
        "y has had no round yet: it waits for x/n"
        in scratch.baton("tail", "job", "y", code=2).stderr
    )
    scratch.baton("line", "stop", "job", "x")
    eventually(lambda: scratch.json("status", "job")["status"] == "done")
    assert "m.txt" in scratch.files()


def test_a_drafted_board_cannot_lift_limits_or_move_the_records(scratch):
    (scratch.notes / "board").write_text(ONE)
    scratch.agent(f"""case $T.$N in
      root.1) (echo 'records_dir = "."'; echo 'max_turns_per_day = 9999'; cat $NOTES/board) \\
                > "$BATON_PLAN" ;;
      root.*) cp $NOTES/board "$BATON_PLAN" ;; *) {ROUND} ;;
    esac""")
    scratch.kickoff("job: The goal", "--lines")
    assert scratch.prompt("root.2").count("is for the user to set") == 2
    assert not (scratch.repo / "AGENT_TASK_BOARD.md").exists()


def test_a_finished_boards_name_does_not_pass_for_new_work(scratch):
    scratch.agent(ROUND)
    scratch.board(ONE)
    scratch.run()
    scratch.board(ONE.replace("Work.", "Something new."))
    assert "its new work waits for `baton line goto`" in scratch.run().stderr
    (scratch.workspace() / "board.toml").unlink()
    scratch.plan(task("a"))
    assert "job is a board already" in scratch.run(code=2).stderr


def test_boards_that_could_not_keep_their_word_are_refused(scratch):
    scratch.board(ONE.replace('"Work."', '"Work.", tree = true, proof = true'))
    assert "cannot go with `tree`" in scratch.run(code=2).stderr
    scratch.board(ONE.replace("lines.x", "lines.a_b") + ONE.replace("lines.x", "lines.a-b"))
    assert "_ for -" in scratch.run(code=2).stderr


def test_a_return_whose_report_has_a_status_is_still_a_return(scratch):
    header = "tag: autopilot\nline: x\nnode: n\ngoal_status: partial\nnext_role: none\n"
    scratch.write({"reply.md": f"{header}\n## Status\npartial\n"})
    assert scratch.json("validate", "reply.md")["kind"] == "return"


def test_markers_do_not_land_through_an_end_node_with_no_task(scratch):
    scratch.agent(r"printf '<<<<<<< a\n=======\n>>>>>>> b\n' > f; returns autopilot complete")
    scratch.board(f'{ONE_THEN}end_node = "e"\nnodes.e = {{}}')
    scratch.run(code=1)
    scratch.baton("line", "goto", "job", "x", "e")
    scratch.run(code=1)
    assert "f" not in scratch.files()


def test_a_closed_line_runs_the_node_that_replaces_its_end(scratch):
    scratch.agent(ROUND)
    scratch.board(f'{ONE_THEN}end_node = "e"\nnodes.e = {{}}')
    scratch.run()
    scratch.board(
        ONE_THEN.replace('"e"', '"docs"') + 'end_node = "docs"\nnodes.docs.task = "Write."'
    )
    scratch.run()
    assert scratch.turns() == ["n.1", "docs.1"]


def test_a_stuck_round_follows_an_edit_to_its_node(scratch):
    scratch.agent(ROUND)
    scratch.board(ONE.replace('"Work."', '"Work.", paths_allowed = ["src"]'))
    scratch.run(code=1)
    scratch.board(ONE.replace('"Work."', '"Other.", paths_allowed = ["src"]'))
    scratch.run(code=1)
    assert "Other." in scratch.prompt("n.4")
    scratch.board(ONE.replace('"Work."', '"Other.", paths_allowed = ["n.txt"]'))
    scratch.run()
    assert scratch.turns()[-1] == "n.6"


def test_a_tree_node_that_becomes_ordinary_starts_again_from_the_trees_work(scratch):
    scratch.agent(f"""case $BATON_ROLE.$T.$N in
      subplanner.*.1) add_tasks '[{{"name": "a"}}]' ;; subplanner.*) signal last; await never ;;
      worker.a.*) work ;; *) {ROUND} ;;
    esac""")
    scratch.board(ONE.replace('"Work."', '"Work.", tree = true'))
    engine = scratch.start()
    scratch.await_signal("last")
    scratch.board(ONE.replace('"Work."', '"Small.", owner = "code"'))
    assert engine.wait() == 0
    assert scratch.files() == {"README.md", "a.txt", "n.txt"}


def test_renaming_a_closed_lines_end_does_not_run_it_again(scratch):
    board = f'{ONE_THEN}end_node = "e"\nnodes.e = {{task = "Publish."}}'
    scratch.agent(ROUND)
    scratch.board(board)
    scratch.run()
    scratch.board(board.replace('"e"', '"ship"').replace("nodes.e", "nodes.ship"))
    scratch.run()
    assert scratch.turns() == ["n.1", "e.1"]


def test_a_line_whose_tree_has_a_question_says_that_it_needs_you(scratch):
    scratch.agent("""set_plan questions '["Which colour?"]'""")
    scratch.board(ONE.replace('"Work."', '"Work.", tree = true'))
    scratch.run(code=1)
    assert scratch.json("board", "job")["lines"]["x"]["status"] == "need_user"

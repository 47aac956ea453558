"""A line's node that is a whole tree."""

ONE = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n'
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


def test_a_line_whose_tree_has_a_question_says_that_it_needs_you(scratch):
    scratch.agent("""set_plan questions '["Which colour?"]'""")
    scratch.board(ONE.replace('"Work."', '"Work.", tree = true'))
    scratch.run(code=1)
    assert scratch.json("board", "job")["lines"]["x"]["status"] == "need_user"

"""Lines that are killed and resumed, extended after they close, or oddly named."""

ONE = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n'
ROUND = "echo $N > $T.txt; returns autopilot complete"


def kill_and_resume(scratch):
    scratch.baton("kill", "job", "-y")
    scratch.baton("line", "resume", "job", "x")
    scratch.run()


def test_an_answer_survives_kill_and_resume(scratch):
    scratch.agent(f"""case $N in
      1) returns need_user partial ;; 2) signal n; await never ;; *) {ROUND} ;;
    esac""")
    scratch.board(ONE)
    scratch.run(code=1)
    scratch.baton("answer", "job", scratch.json("inbox", "job")[0]["id"], "Use Postgres.")
    scratch.await_signal("n")
    kill_and_resume(scratch)
    assert "Use Postgres." in scratch.prompt("n.3")


def test_a_tree_keeps_its_landed_work_over_kill_and_resume(scratch):
    scratch.agent("""case $BATON_ROLE.$T.$N in
      subplanner.*.1) add_tasks '[{"name": "a"}, {"name": "b", "dependsOn": ["a"]}]' ;;
      worker.b.1) signal b; await never ;;
      *) work ;;
    esac""")
    scratch.board(ONE.replace('"Work."', '"Work.", tree = true'))
    scratch.start()
    scratch.await_signal("b")
    kill_and_resume(scratch)
    assert [turn for turn in scratch.turns() if turn[:2] in ("a.", "b.")] == ["a.1", "b.1", "b.2"]
    assert scratch.files() == {"README.md", "a.txt", "b.txt"}


def test_a_closed_line_goes_on_when_its_end_is_moved_further(scratch):
    scratch.agent(ROUND)
    scratch.board(ONE)
    scratch.run()
    scratch.board("""[lines.x]
      end_node = "more"
      nodes.n = {task = "Work.", next_on_done = "more"}
      nodes.more = {task = "More."}""")
    scratch.run()
    assert scratch.turns() == ["n.1", "more.1"]


def test_a_drafted_line_may_have_the_planners_name(scratch):
    (scratch.notes / "board").write_text(ONE.replace("lines.x", "lines.root"))
    scratch.agent(f'case $T in root) cp $NOTES/board "$BATON_PLAN" ;; *) {ROUND} ;; esac')
    scratch.kickoff("job: The goal", "--lines")
    assert scratch.turns() == ["root.1", "n.1"]
    assert scratch.files() == {"README.md", "n.txt"}

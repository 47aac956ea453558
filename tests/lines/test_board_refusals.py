"""What a board may not say, and what its lines may not land."""

ONE = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n'
ONE_THEN = '[lines.x]\nnodes.n = {task = "Work.", next_on_done = "e"}\n'
ROUND = "echo $N > $T.txt; returns autopilot complete"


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


def test_boards_that_could_not_keep_their_word_are_refused(scratch):
    scratch.board(ONE.replace('"Work."', '"Work.", tree = true, proof = true'))
    assert "cannot go with `tree`" in scratch.run(code=2).stderr
    scratch.board(ONE.replace("lines.x", "lines.a_b") + ONE.replace("lines.x", "lines.a-b"))
    assert "_ for -" in scratch.run(code=2).stderr


def test_markers_do_not_land_through_an_end_node_with_no_task(scratch):
    scratch.agent(r"printf '<<<<<<< a\n=======\n>>>>>>> b\n' > f; returns autopilot complete")
    scratch.board(f'{ONE_THEN}end_node = "e"\nnodes.e = {{}}')
    scratch.run(code=1)
    scratch.baton("line", "goto", "job", "x", "e")
    scratch.run(code=1)
    assert "f" not in scratch.files()

"""An edit to a board takes effect wherever its line has got to."""

from tests.harness import task

ONE = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Work."}\n'
ONE_THEN = '[lines.x]\nnodes.n = {task = "Work.", next_on_done = "e"}\n'
ROUND = "echo $N > $T.txt; returns autopilot complete"


def test_a_finished_boards_name_does_not_pass_for_new_work(scratch):
    scratch.agent(ROUND)
    scratch.board(ONE)
    scratch.run()
    scratch.board(ONE.replace("Work.", "Something new."))
    assert "its new work waits for `baton line goto`" in scratch.run().stderr
    (scratch.workspace() / "board.toml").unlink()
    scratch.plan(task("a"))
    assert "job is a board already" in scratch.run(code=2).stderr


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


def test_renaming_a_closed_lines_end_does_not_run_it_again(scratch):
    board = f'{ONE_THEN}end_node = "e"\nnodes.e = {{task = "Publish."}}'
    scratch.agent(ROUND)
    scratch.board(board)
    scratch.run()
    scratch.board(board.replace('"e"', '"ship"').replace("nodes.e", "nodes.ship"))
    scratch.run()
    assert scratch.turns() == ["n.1", "e.1"]

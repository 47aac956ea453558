"""A board that runs for ever does not fill the disk."""

from baton import Project
from baton.model.records import RoundRecord


def test_old_rounds_lose_their_files_and_then_their_history_but_a_waiting_report_stays(scratch):
    scratch.configure(keep_rounds=1, sandbox="off")
    scratch.agent("""echo $N > $BATON_LINE.txt
    case $T.$N in
      early.*) returns autopilot complete none 'Completed: the early work' ;;
      busy.24) returns autopilot complete ;;
      busy.*) returns autopilot partial ;;
      *) returns autopilot complete ;;
    esac""")
    scratch.board("""
    [lines.x]
    end_node = "busy"
    nodes.busy = {task = "Go", after = ["y/early"]}
    [lines.y]
    end_node = "late"
    nodes.early = {task = "Go", next_on_done = "late"}
    nodes.late = {task = "Go", after = ["x/busy"]}
    """)
    scratch.run()
    assert "the early work" in scratch.prompt("late.1")
    assert len(list((scratch.repo / ".git/baton/job/jobs").iterdir())) <= 4
    assert len(list((scratch.workspace() / "handoffs").iterdir())) <= 5
    assert len(Project(scratch.repo).open("job").history(RoundRecord)) == 20
    assert "x: " in scratch.baton("review", "job").stdout
    assert scratch.git("rev-list", "--count", "main..baton/job") == "25"

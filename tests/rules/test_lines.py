"""The decision table, waits and pacing, on the pure rules."""

import re
from collections import Counter
from itertools import pairwise, product
from pathlib import Path
from typing import get_args

import pytest

from baton.formats.board import read_board
from baton.model import events
from baton.model.effects import Turn
from baton.model.records import Attention, LineFault, RoundRecord, TurnRecord
from baton.model.replies import GoalStatus, Return, Tag
from baton.rules import decision_table, limits
from tests.rules.world import World

CHAIN = """
[lines.x]
end_node = "n4"
nodes.n1 = {owner = "code", task = "1", next_on_done = "n2"}
nodes.n2 = {owner = "test", task = "2", next_on_done = "n3", next_on_partial = "n1"}
nodes.n3 = {owner = "docs", task = "3", next_on_done = "n4"}
nodes.n4 = {owner = "docs", task = "4"}
[lines.y]
end_node = "m2"
nodes.m1 = {owner = "scout", task = "1", next_on_done = "m2"}
nodes.m2 = {owner = "scout", task = "2"}
"""


def board(text=CHAIN, **settings):
    world = World("board", **settings)
    world.send(events.EditBoard(read_board(text.encode(), "board.toml")))
    world.settle()
    return world


def say(world, line, /, *header, **more):
    world.send(world.returning(world.turn_of(line), *header, **more))
    world.settle()


def place(world, name="x"):
    """The line's node, who has it, and what it is doing."""
    line = world.state.lines[name]
    return line.node, line.owner, line.phase


def notes(world, line="x"):
    return [note.kind for note in world.turn_of(line).notes]


ROWS = {
    ("autopilot", "complete", "none"): ("n2", "test", "round"),
    ("autopilot", "complete", "docs"): ("n2", "test", "round"),
    ("autopilot", "partial", "none"): ("n1", "code", "round"),
    ("autopilot", "waiting", "none"): ("n1", "code", "idle"),
    ("autopilot", "blocked", "none"): ("n1", "code", "blocked"),
    ("handoff", "complete", "test"): ("n2", "test", "round"),
    ("handoff", "complete", "docs"): ("n1", "docs", "round"),
    ("handoff", "partial", "docs"): ("n1", "docs", "round"),
    ("handoff", "complete", "none"): ("n2", "test", "round"),
    ("handoff", "waiting", "none"): ("n1", "code", "idle"),
    ("handoff", "complete", "y"): ("n2", "test", "round"),
    **{("handoff", status, "user"): ("n1", "code", "need_user") for status in get_args(GoalStatus)},
    ("idle", "waiting", "none"): ("n1", "code", "idle"),
    ("idle", "partial", "none"): ("n1", "code", "idle"),
    ("blocked", "blocked", "none"): ("n1", "code", "blocked"),
    ("blocked", "partial", "none"): ("n1", "code", "blocked"),
    **{("need_user", s, "none"): ("n1", "code", "need_user") for s in get_args(GoalStatus)},
}
CONTRADICTIONS = [
    ("handoff", "waiting"),
    ("handoff", "blocked"),
    ("done", "partial"),
    ("done", "waiting"),
    ("done", "blocked"),
    ("idle", "complete"),
    ("idle", "blocked"),
    ("blocked", "complete"),
    ("blocked", "waiting"),
]


@pytest.mark.parametrize(("header", "after"), ROWS.items(), ids=map("-".join, ROWS))
def test_each_row_of_the_table(header, after):
    world = board()
    say(world, "x", *header)
    assert place(world) == after
    assert len(world.records(RoundRecord)) == 1
    assert bool(world.state.inbox) == (after[2] in ("blocked", "need_user"))


@pytest.mark.parametrize("pair", CONTRADICTIONS, ids="-".join)
def test_each_pair_outside_the_table_is_restated_once_and_then_asked_about(pair):
    assert {*CONTRADICTIONS, *decision_table.TABLE} == {
        *product(get_args(Tag), get_args(GoalStatus))
    }
    world = board()
    say(world, "x", *pair, "docs")
    assert notes(world) == ["restate"]
    say(world, "x", *pair, "docs")
    assert "contradicts" in world.state.inbox["decision:x"].text
    assert world.records(RoundRecord) == []


def test_the_table_in_the_docs_is_the_table_in_the_code():
    page = (Path(__file__).parents[2] / "docs/lines.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| ([^|]+) \| `(\w+)`:", page, re.MULTILINE)
    documented = {
        (tag, status): action
        for tag, statuses, action in rows
        for status in (get_args(GoalStatus) if statuses == "any" else re.findall(r"\w+", statuses))
    }
    assert documented == decision_table.TABLE


@pytest.mark.parametrize("wrong", [{"line": "y"}, {"node": "n2"}, {"problems": ["No `tag`."]}])
def test_a_return_for_another_round_is_not_applied(wrong):
    world = board()
    say(world, "x", **wrong)
    assert (place(world), notes(world)) == (("n1", "code", "round"), ["restate"])
    say(world, "x")
    assert place(world)[0] == "n2"


def test_a_repeated_return_changes_nothing():
    world = board()
    ended = world.returning(world.turn_of("x"))
    world.send(ended, ended)
    world.settle()
    world.send(ended)
    assert (place(world)[0], len(world.records(TurnRecord))) == ("n2", 1)


def test_partial_follows_next_on_partial_with_the_report():
    world = board()
    say(world, "x")
    say(world, "x", "autopilot", "partial")
    assert (place(world), notes(world)) == (("n1", "code", "round"), ["report"])


def test_a_role_that_steps_in_has_one_round_and_one_that_takes_over_stays():
    world = board()
    say(world, "x", "handoff", "complete", "docs")
    say(world, "x", "autopilot", "partial")
    assert place(world)[1] == "code"
    say(world, "x", "handoff", "partial", "docs")
    say(world, "x", "autopilot", "partial")
    assert place(world)[1] == "docs"


def test_done_early_is_confirmed_and_then_skips_to_the_end():
    world = board()
    say(world, "x", "done")
    assert world.turn_of("x").notes[0].text == "n2, n3, n4"
    say(world, "x", "done")
    assert place(world) == ("n4", "docs", "round")
    assert any("skipping n2, n3" in each.message for each in world.records(Attention))
    say(world, "x", "done")
    assert place(world)[2] == "done"


def test_done_twice_closes_a_loop():
    world = board('lines.x.nodes.n1 = {task = "1", next_on_done = "n1"}')
    say(world, "x", "done")
    say(world, "x", "done")
    assert world.state.run.status == "done"


@pytest.mark.parametrize(
    ("waiting_on", "woken_after"), [(None, 1), ("y", 1), ("y/m1", 1), ("Y/M2", 2)]
)
def test_an_idle_line_wakes_with_the_report_that_it_waited_for(waiting_on, woken_after):
    world = board()
    say(world, "x", "idle", "waiting", waiting_on=waiting_on)
    for _ in range(woken_after):
        assert place(world)[2] == "idle"
        say(world, "y")
    assert notes(world) == ["report", "received"]


def test_a_node_completed_earlier_ends_a_wait_but_a_line_must_move_again():
    world = board()
    say(world, "y")
    say(world, "x", "idle", "waiting", waiting_on="y/m1")
    assert place(world)[2] == "round"
    say(world, "x", "idle", "waiting", waiting_on="y")
    assert place(world)[2] == "idle"


@pytest.mark.parametrize("waiting_on", ["nowhere", "y/m9", "x/n2"])
def test_a_wait_that_cannot_end_goes_to_the_inbox(waiting_on):
    world = board()
    say(world, "x", "idle", "waiting", waiting_on=waiting_on)
    assert "cannot happen" in world.state.inbox["line:x"].text


def test_of_two_lines_that_wait_for_each_other_one_is_asked_about():
    world = board()
    say(world, "x", "idle", "waiting", waiting_on="y")
    say(world, "y", "idle", "waiting", waiting_on="x")
    assert (len(world.state.inbox), world.state.run.status) == (1, "waiting")


def test_a_handoff_to_a_line_wakes_it():
    world = board()
    say(world, "y", "idle", "waiting", waiting_on="x/n4")
    say(world, "x", "handoff", "partial", "y")
    assert notes(world, "y") == ["report", "received"]


@pytest.mark.parametrize("moment", ["before", "during", "after"])
def test_a_message_around_the_moment_of_going_idle_is_delivered(moment):
    world = board()
    nudge, idle = (
        events.Nudge("x", "Look again."),
        world.returning(world.turn_of("x"), "idle", "waiting"),
    )
    world.send(*{"before": [nudge, idle], "during": [idle, nudge], "after": [idle]}[moment])
    world.settle()
    if moment == "after":
        world.send(nudge)
    assert "Look again." in [note.text for note in world.turn_of("x").notes]


def test_a_round_that_claims_nothing_is_carried_and_one_that_completes_is_repaired():
    world = board(check="check")
    say(world, "x", "autopilot", "partial", work="bad")
    turn = world.turn_of("x")
    assert (notes(world), world.state.tasks["x"].strikes.repairs) == (["report", "repair"], 0)
    assert not world.is_green(turn.start)
    assert world.state.root.tip == "base"
    say(world, "x", work="none")
    assert (place(world)[0], world.state.tasks["x"].strikes.repairs) == ("n1", 1)
    say(world, "x")
    assert place(world)[0] == "n2"


def test_a_proof_node_completes_only_with_proof():
    world = board('lines.x = {end_node = "n", nodes.n = {task = "Post it", proof = true}}')
    say(world, "x", proof_id="7")
    assert "proof_target" in world.turn_of("x").notes[0].text
    say(world, "x", proof_target="#news", proof_id="7", proof_location="the channel")
    assert world.state.run.status == "done"


def test_a_line_that_gets_nowhere_goes_to_the_inbox_while_others_go_on():
    world = board()
    for _ in range(6):
        assert not world.state.inbox
        say(world, "x", "autopilot", "partial", work="none")
    assert "6 rounds" in world.state.inbox["line:x"].text
    say(world, "y")
    assert place(world, "y")[0] == "m2"


def test_garbage_is_never_guessed_at():
    world = board()
    world.send(world.ending(world.turn_of("x"), returned=Return(problems=["No header."])))
    assert place(world)[0] == "n1"


def test_paced_lines_run_for_a_week_within_their_daily_limits_and_need_nobody():
    world = board("""
        max_turns_per_day = 100
        budget_usd_per_day = 9
        [lines.scout]
        every = "30m"
        nodes.look = {task = "Look", next_on_done = "note"}
        nodes.note = {task = "Note", next_on_done = "look"}
        [lines.digest]
        every = "6h"
        nodes.sum = {task = "Sum up", after = ["scout/note"], next_on_done = "sum"}
    """)
    end, starts = world.now + 7 * limits.DAY, []
    while world.now < end:
        for turn in world.pending(Turn):
            starts.append((turn.at, turn.task, world.state.lines[turn.task].node))
            world.now += 20
            dear = int(turn.at // limits.DAY) % 2
            say(world, turn.task, work="none", cost=0.25 if dear else 0.01)
        if not world.pending():
            world.wait()
            world.settle()
        assert (world.state.inbox, world.state.run.status) == ({}, "running")
    days = Counter(int(at // limits.DAY) for at, _, _ in starts)
    whole = sorted(days)[1:-1]
    assert len(whole) >= 6
    assert all(36 <= days[day] <= 37 if day % 2 else 95 <= days[day] <= 100 for day in whole)
    laps = [at for at, _, node in starts if node == "look"]
    assert min(b - a for a, b in pairwise(laps)) >= 1800
    assert sum(node == "sum" for _, _, node in starts) >= 14


def test_a_node_whose_task_changes_mid_round_is_not_counted_as_done():
    world = board()
    edited = CHAIN.replace('task = "1"', 'task = "Something else"')
    world.send(events.EditBoard(read_board(edited.encode(), "board.toml")))
    say(world, "x")
    assert (place(world)[0], notes(world)) == ("n1", ["nudge"])


def test_a_tree_node_is_held_to_a_done_when_that_is_added_mid_round():
    text = '[lines.x]\nend_node = "n"\nnodes.n = {task = "Big", tree = true}\n'
    world = board(text)
    world.send(events.EditBoard(read_board(f'{text}done_when = "done"'.encode(), "board.toml")))
    assert world.state.tasks[world.state.lines["x"].task].spec.checks == ["done"]


ONE = '[lines.x]\nend_node = "n"\nnodes.n = {owner = "code", task = "Work"}\n'


def edit(world, text):
    world.send(events.EditBoard(read_board(text.encode(), "board.toml")))


@pytest.mark.parametrize(("lines", "slots"), [(3, 1), (7, 4)])
def test_looping_lines_take_turns_for_too_few_slots(lines, slots):
    loop = '[lines.l{}]\nnodes.n = {{task = "Again", next_on_done = "n"}}\n'
    world = board("".join(map(loop.format, range(lines))), max_parallel=slots)
    for _ in range(10 * lines):
        say(world, world.pending(Turn)[0].task)
    assert set(Counter(each.line for each in world.records(RoundRecord)).values()) == {10}


def test_a_node_is_not_complete_until_its_reviewer_has_said_so():
    world = board(ONE + '[lines.y]\nend_node = "m"\nnodes.m = {task = "Then", after = ["x/n"]}')
    say(world, "x", "handoff", "complete", "review")
    say(world, "x", "need_user", "waiting")
    assert place(world, "y")[2] == "ready"
    world.send(events.Answer("q1", "Yes"))
    assert (place(world), notes(world)[-1]) == (("n", "review", "round"), "answer")
    say(world, "x")
    assert (place(world)[2], place(world, "y")[2]) == ("done", "round")


def test_a_done_when_that_is_added_while_the_last_round_is_in_its_gates_is_run():
    world = board(ONE)
    world.send(world.returning(world.turn_of("x"), work="bad"))
    edit(world, f'{ONE}done_when = "done"')
    world.settle()
    assert (place(world)[2], notes(world)) == ("round", ["repair"])


def test_a_round_that_has_not_begun_takes_its_node_as_it_is_edited():
    world = board(CHAIN, max_parallel=1)
    edit(
        world, CHAIN.replace('m1 = {owner = "scout", task = "1"', 'm1 = {owner = "new", task = "N"')
    )
    say(world, "x")
    task = world.state.tasks["y"]
    assert (task.phase, task.role, task.spec.scoped_goal) == ("running", "new", "N")
    assert world.state.lines["y"].round == 1


TASKLESS_END = """[lines.x]
end_node = "e"
nodes.n = {task = "Work", next_on_done = "e"}
nodes.e = {}
"""


@pytest.mark.parametrize("text", [ONE, TASKLESS_END], ids=["one", "taskless"])
def test_a_line_does_not_close_on_a_nudge_that_nobody_has_heard(text):
    world = board(text)
    world.send(events.Nudge("x", "One more thing"))
    say(world, "x")
    assert "nudge" in notes(world)
    say(world, "x")
    assert place(world)[2] == "done"


def test_a_broken_agent_is_noted_among_the_lines_errors():
    world = board(ONE)
    world.send(world.ending(world.turn_of("x"), failure="setup"))
    assert [each.node for each in world.records(LineFault)] == ["n"]

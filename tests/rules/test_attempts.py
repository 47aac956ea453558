"""A task's attempts, each with its own checkout, session, commit and usage."""

from baton.model import events
from baton.model.agent import Session
from baton.model.effects import Turn
from baton.model.replies import Handoff
from baton.rules import attempts, turns
from tests.rules.world import planned


def test_a_retry_is_a_new_attempt_that_continues_from_the_last_ones_commit():
    world = planned("a")
    world.send(world.ending(world.turn_of("a"), cost=1.0, handoff=Handoff("blocked")))
    world.send(events.Respawn("a"))
    first, second = world.state.tasks["a"].attempts
    assert (world.turn_of("a").start, world.turn_of("a").session) == (first.work.commit, None)
    world.send(world.ending(world.turn_of("a"), cost=2.0, handoff=Handoff("success")))
    assert (first.usage.cost_usd, second.usage.cost_usd) == (1, 2)
    assert world.state.tasks["a"].usage.cost_usd == 3


def test_a_stopped_attempt_that_ends_after_the_next_was_added_hands_its_work_on():
    world = planned("a")
    stopped = world.turn_of("a")
    world.send(events.Cancel(["a"]), events.Respawn("a"))
    assert (len(world.state.tasks["a"].attempts), world.pending(Turn)) == (2, [stopped])
    ended = world.ending(stopped)
    world.send(ended)
    assert world.turn_of("a").start == ended.result.commit


def test_two_attempts_can_have_turns_at_once_and_each_result_finds_its_own():
    world = planned("a")
    task = world.state.tasks["a"]
    attempts.add(world.state, task)
    turns.start(world.state, task, task.attempt, "one")
    world.send()
    world.restart()
    older, newer = world.pending(Turn)
    assert older.checkout != newer.checkout

    ends = [world.ending(turn, cost=1.0, handoff=Handoff("success")) for turn in (older, newer)]
    world.send(ends[0])
    task = world.state.tasks["a"]
    assert (task.phase, task.commit) == ("running", None)
    world.send(ends[1])
    world.settle()
    assert [each.work.commit for each in task.attempts] == [each.result.commit for each in ends]
    assert [each.usage.cost_usd for each in task.attempts] == [1, 1]
    assert (world.state.root.tip, world.state.checkouts) == (ends[1].result.commit, {})


def test_tasks_that_wait_for_a_check_hold_at_most_two_checkouts_for_each_slot():
    world = planned(*"abcdefgh", max_parallel=2, check="test")
    used = set()
    while world.pending(Turn):
        turn = world.pending(Turn)[0]
        used.add(turn.checkout)
        ended = world.ending(turn, "bad", handoff=Handoff("success"))
        ended.result.outcome.session = Session(turn.task)
        world.send(ended)
        world.restart()
    assert used == {1, 2, 3, 4}
    kept = {key for key, task in world.state.tasks.items() if task.attempt.session}
    assert len(kept) == 4

    # Each is repaired from its own work, in its own session or in a new one.
    commits = {key: task.commit for key, task in world.state.tasks.items()}
    while world.state.unfinished[""]:
        world.settle()
        for turn in world.pending(Turn):
            assert turn.checkout in used and turn.start == commits[turn.task]
            assert turn.session in (None, Session(turn.task))
            world.succeed(turn.task)

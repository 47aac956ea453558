"""The promises, held against random trees and boards and whatever may happen to them.

`World.send` asserts after every step that nothing is dropped.
"""

import os

import pytest

from baton.model.effects import Check, Turn
from baton.rules import step
from tests.rules.random_runs import RandomRun
from tests.rules.world import encoded

RUNS = int(os.environ.get("BATON_TEST_EXAMPLES", "120"))
STEPS = 150


def what_is_saved_is_what_is_so(world, state):
    saved = world.store.load()
    assert (encoded(saved), saved.checkouts) == (encoded(state), state.checkouts)


def nothing_waits_to_be_looked_at(world, state):
    """A step looks only at what has changed. To look at everything must find nothing more to do."""
    again = world.store.load()
    again.agenda = dict.fromkeys(again.tasks)
    step.dispatch(again, world.now)
    assert encoded(again) == encoded(state)


def nothing_runs_twice(world, state):
    turns, checks = world.pending(Turn), world.pending(Check)
    assert len({turn.task for turn in turns}) == len(turns)
    assert sum(turn.admission == "given" for turn in turns) <= world.config.max_parallel
    assert len({turn.checkout for turn in turns}) == len(turns)
    assert len({check.checkout for check in checks}) == len(checks)


def done_means_landed_and_checked(world, state):
    if world.config.check and world.is_green("base"):
        assert world.is_green(state.root.tip)
    for task in state.tasks.values():
        if task.phase != "done" or task.scope is None or task.spec.verifies:
            continue
        landed = world.commits[state.scope_of(task).tip]
        assert world.commits[task.commit] <= landed
        if task.integrates and task.commit != task.part.combined and not task.overruled:
            for repeat in (state.tasks[key] for key in task.part.repeated.values()):
                is_excused = repeat.phase == "dropped" or repeat.overruled
                assert is_excused or repeat.as_verifier.subject == task.commit
        if task.plans:
            assert not state.unfinished[task.leads]
            assert world.commits[state.scopes[task.leads].tip] <= landed
    if state.run.status == "done":
        assert not state.outbox
        assert not state.inbox
        if state.check:
            assert world.is_green(state.root.tip)
            assert state.root.proved == state.root.tip
        assert all(task.ended for task in state.tasks.values())
        assert state.root_planner is None or state.root_planner.phase == "done"


def a_run_never_stalls_in_silence(world, state):
    if state.run.status == "waiting":
        assert state.inbox or any(line.paused for line in state.lines.values())
    if state.run.status == "running":
        assert world.pending() or state.run.wake_at or state.run.raised_andon


def a_stopped_run_starts_no_agent(world, state):
    assert not (state.run.cancelled and state.in_phase["running"])


def no_feedback_is_lost(world, state):
    for comment in state.feedback.values():
        holder = state.tasks.get(comment.holder)
        if comment.outcome == "answered":
            assert holder.turns > comment.turns_before
        assert comment.outcome or state.run.status != "done"


def nothing_starts_before_approval(world, state):
    if state.root.draft_plan or state.root.draft_board:
        assert not state.lines
        assert all(task.ad_hoc for task in state.members_of(""))


def play(seed):
    run = RandomRun(seed)
    for number in range(STEPS):
        run.step()
        nothing_runs_twice(run.world, run.state)
        done_means_landed_and_checked(run.world, run.state)
        a_run_never_stalls_in_silence(run.world, run.state)
        a_stopped_run_starts_no_agent(run.world, run.state)
        no_feedback_is_lost(run.world, run.state)
        nothing_starts_before_approval(run.world, run.state)
        # These load the whole store, which is slow.
        if number % 5 == 0:
            what_is_saved_is_what_is_so(run.world, run.state)
            nothing_waits_to_be_looked_at(run.world, run.state)


@pytest.mark.parametrize("seed", range(RUNS))
def test_a_random_run_keeps_the_promises(seed):
    play(seed)

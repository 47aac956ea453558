"""One daily budget and one set of rate limits for all of a repository's runs."""

import random

import pytest

from baton import Project
from baton.model import events
from baton.model.effects import Turn
from baton.model.plan import TaskSpec
from baton.model.replies import Handoff
from baton.model.run import Others
from baton.rules import budget, limits
from tests.harness import eventually
from tests.rules.world import planned

# It speaks Claude Code's format, and spends $4, or its whole share if that is less.
SPENDER = r"""me=$(basename "$BATON_WORKSPACE")
share=$(echo "$@" | sed 's/.*--max-budget-usd=\([0-9.]*\).*/\1/')
echo $share > $NOTES/share.$me; signal $me; await go; echo $me > $me.txt
cost=$(awk "BEGIN { print ($share < 4) ? $share : 4 }")
printf '{"type": "result", "subtype": "success", "session_id": "s", "total_cost_usd": %s, ' $cost
printf '%s\n' '"result": "## Status\nsuccess"}'"""
LIMITED = """[ -e $NOTES/signal.lifted ] && work && exit
echo "Rate limit reached. Try again in 3 hours." >&2; exit 75"""


def why(project, slug):
    return project.open(slug).task("work").why


def test_runs_spend_from_one_budget(scratch):
    spender = {**scratch.agent(SPENDER), "kind": "claude"}
    scratch.configure(budget_usd_per_day=6, max_parallel=1, agents={"scripted": spender})
    project = Project(scratch.repo)
    for name in ("one", "two", "three"):
        scratch.baton("kickoff", "--queue", "--solo", f"{name}: Go")
    scratch.await_signal("one")
    scratch.await_signal("two")
    assert [float(path.read_text()) for path in scratch.notes.glob("share.*")] == [3, 3]
    scratch.baton("kickoff", "--solo", "direct: Go")
    assert "the rest of the budget is with the turns in flight" in why(project, "direct")

    scratch.signal("go")
    eventually(lambda: "today's limit" in why(project, "direct"))
    eventually(lambda: [run.slug for run in project.unfinished()] == ["direct"])
    scratch.baton("kill", "direct", "-y")
    scratch.baton("queue", "run", "--max-runtime-sec", "0.6", code=100)
    assert "Today (UTC): $6.00 of $6\n" in scratch.baton("status").stdout
    assert [each.id for each in project.queue.entries()] == ["g3"]
    assert len(scratch.turns()) == 2


def test_a_rate_limit_pauses_the_agent_in_every_run_until_one_ends_the_pause(scratch):
    scratch.agent(LIMITED)
    project = Project(scratch.repo)
    scratch.baton("kickoff", "--solo", "first: Go")
    eventually(lambda: "rate-limited" in why(project, "first"))
    scratch.baton("kickoff", "--solo", "second: Go")
    assert "scripted is rate-limited for" in why(project, "second")
    assert len(scratch.turns()) == 1

    scratch.signal("lifted")
    scratch.run(slug="second")
    eventually(lambda: not project.unfinished())


@pytest.mark.parametrize("seed", range(10))
def test_the_turns_of_all_runs_never_have_more_than_remains_of_the_day(seed):
    rng = random.Random(seed)
    daily = rng.choice([0.7, 5, 40])
    worlds = [planned(budget_usd_per_day=daily, budget_usd=rng.choice([None, 20])) for _ in "abc"]

    def step(world, *happenings):
        rest = [each.state for each in worlds if each is not world]
        spent, held = sum(s.run.cost_today for s in rest), sum(map(budget.held, rest))
        others = Others(day=limits.today(world.state), spent=spent, held=held, at_work=2)
        world.send(*happenings, events.OthersSeen(others))
        assert spent + held + world.state.run.cost_today + budget.held(world.state) <= daily + 1e-9

    for world in worlds:
        step(world, *(events.Spawn(TaskSpec(name, "worker", "Goal")) for name in "wxyz"))
    while busy := [each for each in worlds if each.pending()]:
        world = rng.choice(busy)
        effect, cost = rng.choice(world.pending()), rng.uniform(0, 2)
        if not isinstance(effect, Turn):
            step(world, world.carry_out(effect))
        elif cost < effect.budget_usd:
            step(world, world.ending(effect, cost=cost, handoff=Handoff("success")))
        else:
            step(world, world.ending(effect, failure="budget", cost=effect.budget_usd))
        for each in worlds:
            step(each)

    spent = sum(each.state.run.cost_today for each in worlds)
    for world in (each for each in worlds if each.state.run.status != "done"):
        assert spent == pytest.approx(daily)
        assert world.state.run.wake_at % limits.DAY == 0
        world.wait()
        assert world.pending(Turn)

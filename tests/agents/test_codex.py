"""Codex's errors, and what its turns cost."""

import time
from functools import partial

import pytest
from msgspec.structs import replace

from baton.model.config import Price
from tests.agents.contract import Contract
from tests.agents.supervised import running
from tests.real.scripted_model import INPUT_TOKENS, Call, Fail, Hang, Run, Say
from tests.real.steps import steps

pytestmark = pytest.mark.real
# A request of the scripted model then costs a dollar, or ten cents if it is all cached.
DOLLAR = Price(input=1000, cached_input=100, output=0)


@pytest.fixture
def agent(real):
    return replace(real.config("codex"), prices={"*": DOLLAR})


@pytest.fixture
def run(stage, agent):
    return partial(stage.run, agent=agent, sandbox=Contract.sandbox)


def limit(reached):
    headers = {"x-codex-rate-limit-reached-type": reached}
    return Fail(429, fields={"type": "usage_limit_reached"}, headers=headers)


@pytest.mark.parametrize(
    ("error", "words", "mode"),
    [
        (Fail(503, fields={"code": "server_is_overloaded"}), "at capacity", "rate-limit"),
        (Fail(429, fields={"type": "insufficient_quota"}), "Quota exceeded", "setup"),
        (Fail(429, fields={"type": "usage_not_included"}), "ChatGPT plan", "setup"),
        (limit("workspace_member_credits_depleted"), "out of credits", "setup"),
        (limit("workspace_owner_usage_limit_reached"), "spend cap", "setup"),
    ],
)
def test_an_error_of_the_service_lands_in_its_class(run, model, error, words, mode):
    model.script = lambda conversation: error
    failure = run().failure
    assert words in failure.error
    assert failure.mode == mode


def test_a_usage_limit_says_when_it_ends(run, model):
    resets_at = (int(time.time()) // 60 + 3000) * 60
    fields = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets_at}
    model.script = lambda conversation: Fail(429, fields=fields)
    failure = run().failure
    assert (failure.mode, failure.resets_at) == ("rate-limit", resets_at)


@pytest.mark.parametrize("args", [[], ["--ephemeral"]], ids=["by request", "from the total"])
def test_cost_is_estimated_with_cached_tokens_at_their_price(run, agent, model, args):
    model.script = steps(Run("true"), Say("done", cached=INPUT_TOKENS))
    usage = run(agent=replace(agent, args=args)).usage
    assert (usage.cost_usd, usage.estimated) == (pytest.approx(1.1), True)


def test_a_turn_that_fails_still_counts_what_it_spent(run, model):
    model.script = steps(Run("true"), Run("true"), Fail(500))
    assert run().usage.cost_usd == 2


def test_subagents_are_counted_and_other_sessions_are_not(run, model):
    run()
    spawn = Call("collaboration.spawn_agent", {"task_name": "helper", "message": "Help."})
    wait = Call("collaboration.wait_agent", {})
    model.seen.clear()
    parent = steps(spawn, wait)
    # The subagent inherits the conversation, in which the call that made it reads as aborted.
    model.script = lambda c: Say("Helped.") if "aborted" in c.results else parent(c)
    assert run().usage.cost_usd == len(model.seen) == 4


@pytest.mark.parametrize("then", [Run("sleep 600"), Hang()], ids=["in a tool", "in a request"])
def test_a_turn_is_stopped_at_its_budget_and_can_be_continued(run, stage, model, then):
    model.script = steps(Run("true"), Run("true"), then)
    outcome = run(budget_usd=1.5, prompt="Remember the word walrus.")
    assert outcome.failure.mode == "budget"
    assert outcome.usage.cost_usd in (2, 3)
    assert not running(stage.checkout)

    model.script = lambda conversation: Say("done")
    outcome = run(budget_usd=1.5, session=outcome.session)
    assert (outcome.failure, outcome.usage.cost_usd) == (None, 1)
    assert "walrus" in model.seen[-1].text

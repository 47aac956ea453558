"""Costs that are estimated from tokens."""

import subprocess
import sys

import pytest

from baton.agents.prices import Tokens, estimate
from baton.model.agent import Usage
from baton.model.config import AgentConfig, Price

AGENT = AgentConfig("codex")


def cost(model, *tokens, agent=AGENT, **options):
    return estimate(agent, model, Tokens(*tokens), **options).cost_usd


def test_a_listed_model_costs_less_for_cached_tokens():
    assert 0 < cost("gpt-5.5", 1000, 0, 1000) < cost("gpt-5.5", 1000, 0) / 2


@pytest.mark.parametrize("prefix", ["openai:", "openai/", "openai-chat:", "my-gateway/"])
def test_a_provider_may_come_before_the_name(prefix):
    assert cost(f"{prefix}gpt-5.5", 1000, 10) == cost("gpt-5.5", 1000, 10)


def test_a_sum_of_many_requests_is_not_priced_as_one_long_one():
    ordinary = 28_000 * cost("gpt-5.5", 1000, 0)
    assert cost("gpt-5.5", 28_000_000, 0, summed=True) == pytest.approx(ordinary)
    assert cost("gpt-5.5", 28_000_000, 0) > ordinary


def test_a_price_in_the_agents_table_comes_first():
    agent = AgentConfig("codex", prices={"gpt-5.5": Price(2, 10, 1), "*": Price(1, 0)})
    assert cost("gpt-5.5", 3_000_000, 1_000_000, 1_000_000, agent=agent) == 15
    assert cost("mine", 2_000_000, 5, 1_000_000, agent=agent) == 2


@pytest.mark.parametrize("model", [None, "", "scripted", "a/b:c\n"])
def test_a_model_with_no_price_has_an_unknown_cost(model):
    assert estimate(AGENT, model, Tokens(10, 1)) == Usage(10, 1)


def test_the_network_is_not_used():
    program = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
from baton.agents.prices import Tokens, estimate
from baton.model.config import AgentConfig
assert estimate(AgentConfig("codex"), "gpt-5.5", Tokens(1, 1)).estimated
assert not estimate(AgentConfig("codex"), "unheard-of", Tokens(1, 1)).estimated
"""
    subprocess.run([sys.executable, "-c", program], check=True)

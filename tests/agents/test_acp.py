"""Logging in to an ACP agent, and pricing its tokens."""

import sys
from pathlib import Path

from baton.model.config import AgentConfig, Price


def agent(**settings):
    return AgentConfig(
        "acp", [sys.executable, str(Path(__file__).with_name("acp_agent.py"))], **settings
    )


def test_a_login_is_taken_when_its_key_is_set(stage):
    assert stage.run(agent(env={"GEMINI_API_KEY": "dummy"})).message == "gemini-api-key"


def test_any_other_login_is_named_and_left_to_the_user(stage):
    failure = stage.run(agent()).failure
    assert failure.mode == "setup"
    assert "set `login`" in failure.error
    assert "browser, gemini-api-key" in failure.error
    assert stage.run(agent(login="browser")).message == "browser"


def test_its_tokens_are_priced_and_it_is_stopped_at_its_budget(stage):
    prices = {"m": Price(input=2, cached_input=1, output=9)}
    outcome = stage.run(agent(login="browser", args=["spend"], prices=prices), budget_usd=2.5)
    assert outcome.failure.mode == "budget"
    assert (outcome.usage.cost_usd, outcome.usage.estimated) == (3, True)

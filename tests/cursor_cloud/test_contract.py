"""The contract of every driver, with the scripted model behind the fake cloud."""

import pytest

from tests.agents.contract import Contract
from tests.agents.supervised import running, wait_until
from tests.cursor_cloud import conftest
from tests.cursor_cloud.fake import RunError
from tests.real.scripted_model import Conversation, Fail, Hang, Run, Say

ERRORS = {"overflow": "The prompt is too long.", "unknown-model": "Model not found."}


def converse(model, histories, run):
    run.agent.sh(run.preamble)
    messages = histories.setdefault(run.agent.id, [])
    messages.append(("user", run.prompt))
    while True:
        step = model.step(Conversation(run.agent.model, ["shell"], list(messages)))
        run.requests += 1
        match step:
            case Say(text):
                messages.append(("assistant", text))
                return text
            case Fail(error):
                raise RunError(ERRORS.get(error) or f"The model answered with status {error}")
            case Hang():
                run.cancelled.wait()
                return ""
        messages.append(("result", run.tool(step.arguments["command"])))
        run.agent.push()


class TestCursorCloud(Contract):
    counts_cost = True
    lists = "scripted-large"
    sandbox = conftest.SANDBOX

    @pytest.fixture
    def agent(self, agent, cloud, model):
        histories = {}
        cloud.work = lambda run: converse(model, histories, run)
        return agent

    @pytest.fixture
    def start(self, start):
        return start

    def test_a_cancel_keeps_the_edits_and_leaves_no_process(self, start, stage, model, cloud):
        # The shared form of this test needs the agent to be on this machine.
        model.script = lambda c: Hang() if c.results else Run("echo x > begun")
        turn = start()
        wait_until(lambda: len(model.seen) == 2)
        outcome = turn.cancel()
        assert (outcome.failure.mode, outcome.failure.error) == ("unknown", "stopped")
        assert [run.status for run in cloud.runs] == ["CANCELLED"]
        assert (stage.checkout / "begun").read_text() == "x\n"
        assert outcome.usage.input_tokens
        assert cloud.branches() == ["main"]
        assert not running(stage.checkout)

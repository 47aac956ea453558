"""What every driver must do, through `converse` and inside the sandbox.

A kind joins by subclassing `Contract` in a test module, with an `agent` fixture (or the `name` of
one in tests/real/agents.py) and the attributes that say what it cannot do.
"""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from baton.agents.models import offered
from tests.agents.supervised import running, wait_until
from tests.real.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, Fail, Hang, Run, Say

REPLY = '## Status\nsuccess\n\n"完成" $(not run) {{x}} \\n <b>'


def edit_then_reply(conversation):
    return Say(REPLY) if conversation.results else Run("echo hello >> greeting.txt")


class Contract:
    name = None
    sandbox = "outer" if sys.platform == "linux" else "off"
    continues = True
    counts_tokens = True
    counts_cost = False
    # A model to ask for, as the agent names it, and one that it lists.
    other_model = "scripted-large"
    lists = None
    # A call that fails as a tool, not as a command.
    broken_call = None

    @pytest.fixture
    def agent(self, real):
        return real.config(self.name)

    @pytest.fixture
    def start(self, stage, agent):
        return lambda **request: stage.start(**{"agent": agent, "sandbox": self.sandbox, **request})

    def check_usage(self, usage, requests):
        tokens = (requests * INPUT_TOKENS, requests * OUTPUT_TOKENS)
        expected = tokens if self.counts_tokens else (None, None)
        assert (usage.input_tokens, usage.output_tokens) == expected
        assert usage.cost_usd > 0 if self.counts_cost else usage.cost_usd is None

    def test_edits_replies_and_continues_with_its_own_share_of_usage(self, start, stage, model):
        model.script = edit_then_reply
        turn = start(prompt="Remember the word walrus.")
        first = turn.outcome()
        assert (first.failure, first.message, first.denied) == (None, REPLY, [])
        assert (turn.folder / "reply.md").read_text() == REPLY
        assert (stage.checkout / "greeting.txt").read_text() == "hello\n"
        assert {path.name for path in stage.checkout.iterdir()} == {".git", "greeting.txt"}
        assert "text" in {activity.kind for activity in turn.transcript()}
        assert first.last_tool or self.name == "command"
        self.check_usage(first.usage, requests=2)
        assert bool(first.session) == self.continues
        if not self.continues:
            return

        second = start(prompt="Go on.", session=first.session).outcome()
        assert (second.failure, second.message) == (None, REPLY)
        assert "walrus" in model.seen[-1].text
        assert "walrus" not in model.seen[-1].prompt
        assert (stage.checkout / "greeting.txt").read_text() == "hello\nhello\n"
        self.check_usage(second.usage, requests=2)
        assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd)

        model.script = lambda conversation: Say("Nothing more.")
        assert start(session=second.session).outcome().message == "Nothing more."

    def test_a_large_prompt_reaches_the_chosen_model_intact(self, start, model):
        prompt = "Start.\n" + "héllo \"quoted\" 'x' $(y) {{z}} 中文\n" * 32_000 + "End."
        assert len(prompt) > 1 << 20
        outcome = start(prompt=prompt, model=self.other_model).outcome()
        assert (outcome.failure, outcome.message) == (None, "ok")
        assert model.seen[0].model == "scripted-large"
        assert prompt in self.whole(model.seen[0].prompt)

    @staticmethod
    def whole(prompt):
        pointer = re.search(r"Read all of (.+), then", prompt)
        return Path(pointer[1]).read_text() if pointer else prompt

    def test_a_cancel_keeps_the_edits_and_leaves_no_process(self, start, stage, model):
        (stage.checkout / "work.sh").write_text(
            f"echo x > {stage.repository}/leak; echo x > begun; trap '' TERM; sleep 600"
        )
        model.script = lambda conversation: Run(f"sh {stage.checkout}/work.sh")
        turn = start()
        wait_until((stage.checkout / "begun").exists)
        assert running(stage.checkout)
        failure = turn.cancel().failure
        assert (failure.mode, failure.error) == ("unknown", "stopped")
        assert not running(stage.checkout)
        assert (stage.repository / "leak").exists() == (self.sandbox == "off")

    def test_the_deadline_is_a_cap(self, start, stage, model):
        model.script = lambda conversation: Hang()
        failure = start(timeout=1.5).outcome().failure
        assert failure.mode == "cap-hit"
        assert "deadline" in failure.error
        assert not running(stage.checkout)

    @pytest.mark.parametrize(
        ("error", "mode"),
        [
            (401, "setup"),
            (429, "rate-limit"),
            (500, "network-drop"),
            ("overflow", "cap-hit"),
            ("unknown-model", "unknown-model"),
        ],
    )
    def test_a_model_error_lands_in_its_class(self, start, model, error, mode):
        model.script = lambda conversation: Fail(error)
        failure = start().outcome().failure
        assert failure.mode == mode, failure.error
        assert "deadline" not in failure.error
        assert model.seen

    def test_a_kill_from_outside_is_retried_as_unknown(self, start, model):
        model.script = lambda conversation: Hang()
        turn = start()
        wait_until(lambda: model.seen)
        for process in psutil.Process(turn.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if process.name() not in ("bwrap", "sh"):
                    process.kill()
        failure = turn.outcome().failure
        assert failure.mode == "unknown"
        assert "signal 9" in failure.error

    def test_a_program_that_runs_out_of_memory_is_oom(self, start, agent):
        if not agent.command:
            pytest.skip("this kind has no program to replace")
        dies = ["sh", "-c", "echo 'FATAL ERROR: JavaScript heap out of memory' >&2; exit 134"]
        failure = start(agent=replace(agent, command=dies)).outcome().failure
        assert failure.mode == "oom"
        assert "heap out of memory" in failure.error

    def test_tools_that_keep_failing_are_a_tool_error(self, start, model):
        if not self.broken_call:
            pytest.skip("this kind does not report on its tools")
        model.script = lambda c: Say("I give up.") if len(c.results) >= 6 else self.broken(c)
        assert start().outcome().failure.mode == "tool-error"

    def broken(self, conversation):
        # A new file each time, or agents' own loop detectors step in.
        return self.broken_call(f"missing-{len(conversation.results)}.txt")

    def test_lists_its_models_without_calling_one(self, agent, real, model):
        models = offered(agent, real.env)
        assert self.lists in models if self.lists else models is None
        assert not model.seen

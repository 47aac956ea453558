"""Every driver against the contract, and what is particular to each, on the real programs."""

import json
import os
import re
import sys
import time
from functools import partial

import pytest
from msgspec.structs import replace

from baton.model.config import AgentConfig
from tests.agents.contract import Contract, edit_then_reply
from tests.real.scripted_model import Call, Fail, Run
from tests.real.steps import steps

pytestmark = pytest.mark.real


def call(tool, key):
    return staticmethod(lambda path: Call(tool, {key: path}))


class TestClaude(Contract):
    name = "claude"
    counts_cost = True
    lists = "default"
    broken_call = call("Read", "file_path")

    def test_stops_at_the_remaining_budget(self, start, model):
        model.script = lambda conversation: Run("true")
        outcome = start(budget_usd=0.012).outcome()
        assert outcome.failure.mode == "budget"
        assert 0.012 <= outcome.usage.cost_usd < 0.03

    def test_the_budget_of_a_continued_turn_leaves_out_earlier_turns(self, start, model):
        model.script = steps(*[Run("true")] * 4)
        first = start().outcome()
        model.script = edit_then_reply
        assert not start(session=first.session, budget_usd=first.usage.cost_usd).outcome().failure

    def test_names_the_tools_that_it_was_denied(self, start, stage, real, model):
        (real.home / ".claude").mkdir()
        rules = {"permissions": {"deny": ["Bash(touch:*)"]}}
        (real.home / ".claude/settings.json").write_text(json.dumps(rules))
        model.script = steps(*[Run("touch denied.txt")] * 6)
        outcome = start().outcome()
        assert (outcome.failure, outcome.denied) == (None, ["Bash: touch denied.txt"])
        assert not (stage.checkout / "denied.txt").exists()

    @pytest.mark.parametrize("sandbox", ["off", Contract.sandbox])
    def test_edits_and_commits_unasked(self, start, stage, model, sandbox):
        write = Call("Write", {"file_path": str(stage.checkout / "a.txt"), "content": "a"})
        commit = "git add -A && git -c user.name=A -c user.email=a@example.com commit -m a"
        model.script = steps(write, Run(commit))
        assert start(sandbox=sandbox).outcome().denied == []
        assert (stage.checkout / ".git/refs/heads/main").exists()

    def test_runs_where_no_sandbox_is_to_be_had(self, start, stage, model):
        model.script = edit_then_reply
        assert start(sandbox="own").outcome().failure is None
        assert (stage.checkout / "greeting.txt").exists()

    def test_red_tests_are_not_failing_tools(self, start, model):
        model.script = steps(*[Run("echo FAILED; exit 1")] * 6)
        assert start().outcome().failure is None


class TestCodex(Contract):
    name = "codex"
    counts_cost = True
    lists = "gpt-5.5"

    @staticmethod
    def broken_call(path):
        # The patch is valid, and the sandbox refuses to let it be written.
        patch = f"*** Begin Patch\n*** Add File: /usr/{path}\n+x\n*** End Patch"
        return Run(f"apply_patch <<'EOF'\n{patch}\nEOF")

    def test_its_own_sandbox_allows_commits_and_the_network_but_not_the_repository(
        self, start, stage, model, agent
    ):
        fetch = f"import urllib.request as r; r.urlopen('{model.url}/v1/models')"
        commit = "git -c user.name=A -c user.email=a@example.com commit --allow-empty -m a"
        model.script = steps(
            Run(f'{sys.executable} -c "{fetch}" && {commit}'), Run(f"touch {stage.repository}/leak")
        )
        # The test's repository is under /tmp, which Codex would leave writable.
        args = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
        assert not start(sandbox="own", agent=replace(agent, args=args)).outcome().failure
        assert (stage.checkout / ".git/refs/heads/main").exists()
        assert not (stage.repository / "leak").exists()

    @pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
    def test_its_own_sandbox_failing_to_start_is_a_setup_failure(self, start, agent, model):
        model.script = edit_then_reply
        container = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
        contained = replace(agent, command=[*container, *agent.command])
        failure = start(sandbox="own", agent=contained).outcome().failure
        assert failure.mode == "setup"
        assert 'sandbox = "off"' in failure.error

    def test_a_continued_session_works_in_the_new_checkout(self, start, stage, model):
        model.script = edit_then_reply
        session = start().outcome().session
        other = stage.checkout.with_name("other")
        other.mkdir()
        start(session=session, checkout=str(other)).outcome()
        assert (other / "greeting.txt").read_text() == "hello\n"
        assert (stage.checkout / "greeting.txt").read_text() == "hello\n"

    def test_red_tests_are_not_failing_tools(self, start, model):
        model.script = steps(*[Run("echo FAILED; exit 1")] * 6)
        assert start().outcome().failure is None


class TestOpenCode(Contract):
    name = "opencode"
    counts_tokens = False
    counts_cost = True
    other_model = lists = "local/scripted-large"
    broken_call = call("read", "filePath")

    def test_a_model_that_it_lacks_is_refused_before_any_request(self, start, model):
        assert start(model="elsewhere/none").outcome().failure.mode == "unknown-model"
        assert not model.seen

    def test_its_requests_for_permission_are_granted(self, start, stage, agent, model):
        model.script = edit_then_reply
        asking = replace(agent, env={**agent.env, "OPENCODE_PERMISSION": '{"bash": "ask"}'})
        assert start(agent=asking).outcome().failure is None
        assert (stage.checkout / "greeting.txt").exists()


class TestGemini(Contract):
    name = "gemini"
    lists = "auto"
    broken_call = call("read_file", "file_path")


class TestQwen(Contract):
    name = "qwen"
    other_model = lists = "scripted-large(openai)"
    broken_call = call("read_file", "file_path")


class TestOpenClaw(Contract):
    name = "openclaw"
    continues = False
    counts_cost = True
    other_model = lists = "local/scripted-large"
    broken_call = call("read", "path")

    @pytest.fixture(autouse=True)
    def only_a_sample_unless_asked(self, request):
        """Each of its starts costs as much as twenty other tests."""
        is_sample = re.search(
            "edits_replies|a_cancel|429|lists_its|out_of_memory", request.node.name
        )
        if not (is_sample or "openclaw" in os.environ.get("BATON_TEST_AGENTS", "")):
            pytest.skip("add openclaw to BATON_TEST_AGENTS for the whole contract")

    @pytest.fixture(autouse=True)
    def no_retries(self, request, stage):
        """It would retry a 429 for minutes, and reads this setting only from its workspace."""
        if "error" in request.fixturenames:
            (stage.checkout / ".openclaw").mkdir()
            settings = {"retry": {"provider": {"maxRetries": 0}}}
            (stage.checkout / ".openclaw/settings.json").write_text(json.dumps(settings))


class TestApi(Contract):
    name = "api"
    other_model = lists = "openai-chat:scripted-large"
    broken_call = call("read", "path")

    def test_counts_the_cost_of_a_known_model_and_stops_at_the_budget(self, start, real, model):
        model.script = lambda conversation: Run("true")
        run = partial(start, agent=real.config("api-anthropic"), budget_usd=0.01)
        outcome = run(model="anthropic:claude-sonnet-4-5").outcome()
        assert outcome.failure.mode == "budget"
        assert 0.01 <= outcome.usage.cost_usd < 0.02

    def test_a_rate_limit_says_when_it_ends(self, start, model):
        model.script = lambda conversation: Fail(429, retry_after=3600)
        before = time.time()
        assert before + 3600 <= start().outcome().failure.resets_at <= time.time() + 3600

    def test_without_a_model_or_key_it_says_what_to_set(self, start):
        assert "model =" in start(agent=AgentConfig("api")).outcome().failure.error
        failure = start(agent=AgentConfig("api", model="anthropic:any")).outcome().failure
        assert failure.mode == "setup"
        assert "ANTHROPIC_API_KEY" in failure.error

    def test_the_checkout_cannot_shadow_its_imports_or_see_its_key(self, start, stage, model):
        (stage.checkout / "msgspec.py").write_text("raise SystemExit('shadowed')")
        model.script = steps(Run("env"))
        assert start().outcome().message == "done"
        assert "OPENAI_BASE_URL" in model.seen[-1].results[0]
        assert "OPENAI_API_KEY" not in model.seen[-1].results[0]


class TestCommand(Contract):
    name = "command"
    continues = False
    counts_tokens = False

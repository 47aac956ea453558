"""Claude Code's habits: background jobs, protected files, trust, and a subscription's limits."""

import json
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from baton.agents.claude import ClaudeDriver
from baton.agents.claude_hook import allows
from baton.model.config import AgentConfig
from tests.agents.contract import Contract
from tests.agents.supervised import running, wait_until
from tests.real.scripted_model import INPUT_TOKENS, Call, Fail, Hang, Run, Say
from tests.real.steps import steps

real_program = pytest.mark.real


@pytest.fixture
def start(stage, real):
    usual = {"agent": real.config("claude"), "sandbox": Contract.sandbox}
    return lambda **request: stage.start(**usual | request)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def write(path):
    return Call("Write", {"file_path": str(path), "content": "a"})


def replaying(*events, then="true"):
    """A stand-in that prints these events."""
    script = f'printf "%s\\n" "$1"; {then}'
    return AgentConfig("claude", ["sh", "-c", script, "sh", "\n".join(map(json.dumps, events))])


@real_program
def test_a_turn_goes_on_until_the_job_that_it_waits_for_has_ended(start, stage, model):
    # The job outlasts both its own timeout and the grace of an agent that has finished.
    job = Call("Bash", {"command": "tail -f /dev/null & sleep 8; kill $!; : > out", "timeout": 500})
    replies = iter([job, Say("I will report when it ends."), Say("It has ended.")])
    model.script = lambda conversation: next(replies)
    outcome = start().outcome()
    assert (outcome.failure, outcome.message) == (None, "It has ended.")
    assert (stage.checkout / "out").exists()
    assert outcome.usage.input_tokens == 3 * INPUT_TOKENS


@real_program
def test_a_server_that_is_left_running_does_not_hold_up_a_handoff(start, stage, model):
    server = Call("Bash", {"command": "tail -f /dev/null", "run_in_background": True})
    model.script = steps(server, Say("## Status\nsuccess"))
    # If Baton waited, this would pass the limit on the length of a test.
    outcome = start(timeout=3600.0, silence=3600.0).outcome()
    assert (outcome.failure, outcome.message) == (None, "## Status\nsuccess")
    assert not running(stage.checkout)


def test_the_last_message_stands_when_the_wait_for_a_job_runs_out(stage):
    jobs = {"type": "system", "subtype": "background_tasks_changed", "tasks": [{}]}
    result = {"type": "result", "subtype": "success", "result": "It is serving."}
    outcome = stage.run(replaying(jobs, result, then="sleep 600"), silence=2.0)
    assert (outcome.failure, outcome.message) == (None, "It is serving.")


@real_program
def test_protected_files_may_be_changed_in_the_checkout_only(start, stage, real, model):
    rules = {"deny": ["Edit(.vscode/secret.json)"], "ask": ["Edit(.yarnrc)", "Bash(touch:*)"]}
    put(real.home / ".claude/settings.json", {"permissions": rules})
    granted = [".npmrc", ".husky/pre-commit", ".vscode/a.json", ".devcontainer/a.json"]
    refused = [".vscode/secret.json", ".yarnrc", ".git/hooks/pre-push", "../.npmrc"]
    model.script = steps(
        *(write(stage.checkout / name) for name in granted + refused),
        Run("mkdir -p .cargo && cp .npmrc .cargo/config.toml"),
        Run("touch asked"),
    )
    outcome = start(sandbox="off").outcome()
    assert all((stage.checkout / name).exists() for name in [*granted, ".cargo/config.toml"])
    assert not any((stage.checkout / name).exists() for name in [*refused, "asked"])
    named = [f"Write: {(stage.checkout / name).resolve()}" for name in refused]
    assert outcome.denied == [*named, "Bash: touch asked"]


@pytest.mark.parametrize(
    ("tool", "subject", "allowed"),
    [
        ("Edit", ".pre-commit-config.yaml", True),
        ("Edit", "link/.npmrc", False),
        ("Edit", ".Claude/settings.json", False),
        ("Edit", "vendor/.git/config", False),
        ("Bash", "chmod +x .husky/pre-commit 2>/dev/null", True),
        ("Bash", "cp .npmrc ~/.npmrc", False),
        ("Bash", "cp .npmrc $HOME", False),
        ("Bash", "cd .. && echo a >.npmrc", False),
        ("Bash", "rm -r .", False),
        ("mcp__chat__send", ".npmrc", False),
    ],
)
def test_the_hook_keeps_to_the_checkout(tmp_path, tool, subject, allowed):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    request = {"tool_name": tool, "cwd": str(tmp_path), "permission_suggestions": []}
    request["tool_input"] = {"command" if tool == "Bash" else "file_path": subject}
    assert allows(request, tmp_path, [".git", ".claude"]) == allowed


@real_program
@pytest.mark.parametrize("trusted", [True, False])
def test_a_projects_rules_hold_as_they_would_in_the_project(start, stage, real, model, trusted):
    notes, project = stage.root / "notes", stage.repository
    put(project / ".claude/settings.json", {"permissions": {"allow": [f"Edit(/{notes}/**)"]}})
    put(project / ".claude/settings.local.json", {"permissions": {"deny": ["Bash(touch:*)"]}})
    trust = {"projects": {str(project): {"hasTrustDialogAccepted": trusted}}}
    put(real.home / ".claude.json", trust)
    model.script = steps(write(notes / "a.txt"), Run("touch denied"))
    start(project=str(project), sandbox="off").outcome()
    assert (notes / "a.txt").exists() == trusted
    assert not (stage.checkout / "denied").exists()
    notices = ClaudeDriver.announce("claude", real.env, project, None)
    assert ["ignore this project's allow rules" in each for each in notices] == [True] * (
        not trusted
    )


@real_program
@pytest.mark.skipif(Contract.sandbox != "outer", reason="bubblewrap is for Linux")
def test_the_users_state_file_is_never_rewritten_in_place(start, real, model):
    put(state := Path(real.home, ".claude.json"), {"numStartups": 1})
    before = state.read_bytes()
    assert start().outcome().failure is None
    assert state.read_bytes() == before


@real_program
def test_a_login_that_has_expired_is_refreshed_and_saved(start, real, model, tmp_path):
    model.issued_token = {"access_token": "new", "refresh_token": "next", "expires_in": 28800}
    model.issued_token["scope"] = "user:inference"
    trusted = model.stand_in_for("platform.claude.com", tmp_path)
    expired = {"accessToken": "old", "refreshToken": "dummy", "expiresAt": 1000}
    login = real.home / ".claude/.credentials.json"
    put(login, {"claudeAiOauth": expired | {"scopes": ["user:inference"]}})
    agent = real.config("claude")
    env = agent.env | {"ANTHROPIC_API_KEY": "", "NODE_EXTRA_CA_CERTS": str(trusted)}
    assert start(agent=replace(agent, env=env)).outcome().failure is None
    assert json.loads(login.read_text())["claudeAiOauth"]["refreshToken"] == "next"


@real_program
def test_a_continued_session_can_spend_the_whole_of_a_smaller_share(start, model):
    model.script = lambda conversation: Run("true")
    first = start(budget_usd=0.03).outcome()
    second = start(budget_usd=0.012, session=first.session).outcome()
    assert first.failure.mode == second.failure.mode == "budget"
    assert 0.012 <= second.usage.cost_usd < 0.03


@real_program
@pytest.mark.parametrize("reason", ["org_level_disabled_until", "out_of_credits"])
def test_a_subscriptions_limit_is_a_pause_until_it_resets(start, real, model, reason):
    resets_at = int(time.time()) + 3000
    limit = {"status": "rejected", "reset": resets_at, "representative-claim": "five_hour"}
    limit |= {"overage-status": "rejected", "overage-disabled-reason": reason}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    model.script = lambda conversation: Fail(429, headers=headers)
    agent = real.config("claude")
    login = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
    failure = start(agent=replace(agent, env=agent.env | login)).outcome().failure
    assert (failure.mode, failure.resets_at) == ("rate-limit", resets_at)


def test_the_kind_of_an_error_decides_before_its_wording(stage):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 9}}
    said = {"type": "assistant", "message": {"content": []}, "error": "cloud_credential_error"}
    result = {"type": "result", "subtype": "success", "is_error": True, "result": "Timed out."}
    assert stage.run(replaying(limit, said, result)).failure.mode == "setup"


@real_program
def test_a_turn_that_is_cut_short_is_estimated_and_counted_once(start, model):
    model.script = steps(Run("true"), Hang())
    turn = start()
    wait_until(lambda: len(model.seen) == 2)
    first = turn.cancel()
    assert first.usage.estimated
    model.script = lambda conversation: Say("ok")
    second = start(session=first.session).outcome()
    assert second.usage.input_tokens == first.usage.input_tokens == INPUT_TOKENS
    assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd)

"""Which variables reach agents and checks."""

from baton.runners.environment import agent_environment, command_environment
from baton.secrets import SECRET_VARIABLES

SYSTEM = {"PATH": "/bin", "HOME": "/h", "LC_ALL": "C", "https_proxy": "p", "CARGO_HOME": "/c"}
KEYS = {
    "ANTHROPIC_API_KEY": "k",
    "GOOGLE_API_KEY": "k",
    "UV_PUBLISH_TOKEN": "k",
    "DATABASE_URL": "d",
}
INHERITED = [
    "BATON_PLAN",
    "BATON_ATTEMPT",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "VIRTUAL_ENV",
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
]
USER = SYSTEM | KEYS | dict.fromkeys([*SECRET_VARIABLES, *INHERITED], "x")


def kept(environment):
    return {name: value for name, value in environment.items() if name in USER}


def test_an_agent_keeps_its_keys_but_not_batons_tokens_or_an_outer_runs_variables():
    assert kept(agent_environment(USER)) == SYSTEM | KEYS


def test_a_check_gets_the_toolchain_and_no_keys():
    assert kept(command_environment(USER, [])) == SYSTEM


def test_pass_env_adds_anything_but_batons_tokens():
    passed = command_environment(USER, ["DATABASE_URL", "SLACK_BOT_TOKEN", "UNSET"])
    assert kept(passed) == SYSTEM | {"DATABASE_URL": "d"}
    assert "UNSET" not in passed


def test_git_never_prompts():
    asking = {"GIT_TERMINAL_PROMPT": "1", "GIT_EDITOR": "vim"}
    for environment in (agent_environment(asking), command_environment(asking, [])):
        assert (environment["GIT_TERMINAL_PROMPT"], environment["GIT_EDITOR"]) == ("0", "true")

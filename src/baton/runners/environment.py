"""Which of the user's variables reach agents, and which reach commands run on their code."""

import re
from collections.abc import Mapping, Sequence

from baton.secrets import SECRET_VARIABLES

# What an enclosing run, git hook, virtual environment or agent left in the environment.
_INHERITED = re.compile(
    r"""BATON_(ATTEMPT|CANDIDATE|COMMAND|LINE|NODE|PLAN|PORT|ROLE|TASK|TURN|WORKSPACE)
    | GIT_(ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|CONFIG|DIR|GRAFT_FILE|IMPLICIT_WORK_TREE
        |INDEX_FILE|NAMESPACE|OBJECT_DIRECTORY|PREFIX|QUARANTINE_PATH|SHALLOW_FILE|WORK_TREE)
    | VIRTUAL_ENV(_PROMPT)? | UV_PROJECT(_ENVIRONMENT)? | (OLD)?PWD
    | CLAUDECODE | CLAUDE_PID
    | CLAUDE_CODE_(CHILD_SESSION|ENTRYPOINT|MESSAGING_\w+|SESSION_ID|SSE_PORT)
    | CODEX_(SANDBOX|SANDBOX_NETWORK_DISABLED|THREAD_ID) | CURSOR_AGENT | GEMINI_CLI
    | OPENCODE(_PID)? | QWEN_CODE""",
    re.VERBOSE,
)

_NEVER_PROMPT = {
    "DEBIAN_FRONTEND": "noninteractive",
    "GCM_INTERACTIVE": "never",
    "GH_PROMPT_DISABLED": "1",
    "GIT_EDITOR": "true",
    "GIT_PAGER": "cat",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PAGER": "cat",
    "PIP_NO_INPUT": "1",
    "SSH_ASKPASS_REQUIRE": "never",
}

_ALLOWED = re.compile(
    r"""PATH | HOME | USER | LOGNAME | SHELL | TERM | TZ | CI | TMPDIR | TE?MP | XDG_\w+_(HOME|DIRS)
    | LANG(UAGE)? | LC_\w+ | (HTTPS?|ALL|NO)_PROXY | SSL_CERT_(FILE|DIR) | \w+_CA_BUNDLE
    | GIT_(SSL_CA\w+|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH)
    | CC | CXX | (C|CPP|CXX|LD|MAKE)FLAGS | CPATH | (DY)?LD_LIBRARY_PATH | LIBRARY_PATH
    | PKG_CONFIG_PATH | CMAKE_\w+ | SDKROOT | DEVELOPER_DIR | CUDA_(HOME|PATH|VISIBLE_DEVICES)
    | (ASDF|CONDA|HOMEBREW|MAMBA|MISE|NIX|SDKMAN)_\w+
    | PYTHON\w+ | (PDM|PIP|PIPENV|POETRY|PYENV|UV)_\w+
    | (BUN|COREPACK|DENO|FNM|NODE|NPM_CONFIG|NVM|PLAYWRIGHT|PNPM|VOLTA|YARN)_\w+
    | CARGO_\w+ | RUST\w+ | CGO_\w+
    | GO(BIN|CACHE|ENV|FLAGS|MODCACHE|NOPROXY|NOSUMDB|PATH|PRIVATE|PROXY|ROOT|SUMDB|TOOLCHAIN)
    | (ANDROID|DOTNET|GRADLE|JAVA|M2|MAVEN|NUGET)_\w+ | (BUNDLE|GEM|RBENV)_\w+""",
    re.VERBOSE | re.IGNORECASE,
)
# Patterns such as `CARGO_\w+` above also match tokens for publishing, which this takes out again.
_CREDENTIAL = re.compile(
    r"TOKEN|SECRET|PASS(W|PHRASE|$)|(_|API)KEY|_PAT$|CREDENTIAL|AUTH|^BUNDLE_\w+__", re.IGNORECASE
)


def agent_environment(base: Mapping[str, str]) -> dict[str, str]:
    """The user's environment, less Baton's own tokens and whatever points at their checkout."""
    kept = {
        name: value
        for name, value in base.items()
        if name not in SECRET_VARIABLES and not _INHERITED.fullmatch(name)
    }
    return kept | _NEVER_PROMPT


def git_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Variables that give every git command these settings, as `git -c` would.

    GIT_CONFIG_KEY_0 would not do: Codex can withhold a variable with such a name from its commands.
    """

    def quoted(text: str) -> str:
        return "'" + text.replace("'", "'\\''") + "'"

    pairs = (f"{quoted(key)}={quoted(value)}" for key, value in settings.items())
    return {"GIT_CONFIG_PARAMETERS": " ".join(pairs)}


def command_environment(base: Mapping[str, str], pass_env: Sequence[str]) -> dict[str, str]:
    """What set-up and checks get: system and toolchain variables and `pass_env`, but no keys."""
    allowed = {
        name: value
        for name, value in base.items()
        if _ALLOWED.fullmatch(name) and not _CREDENTIAL.search(name)
    }
    passed = {
        name: base[name] for name in pass_env if name in base and name not in SECRET_VARIABLES
    }
    return agent_environment(allowed) | passed

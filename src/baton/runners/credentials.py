"""The credential stores and sockets that the sandbox hides, and which of them an agent needs."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple

from baton.agents import registry
from baton.model.config import AgentConfig


class CredentialStore(NamedTuple):
    # Paths, and variables that hold a path, a list of paths or a socket's address.
    places: tuple[str, ...]
    # What a program prints when it finds the store empty.
    missed: str = ""
    # What, in an agent's variables, model or settings, says that it logs in with this store.
    login: str = ""
    # How the names of its variables begin. An agent that logs in with it gets those too.
    variables: str = ""


_ON = r"\W+(1|true)\b"
_FLATPAK_BROWSERS = ("org.mozilla.firefox", "org.chromium.Chromium", "com.google.Chrome")
_MACOS_BROWSERS = ("Google/Chrome", "Chromium", "Firefox", "BraveSoftware", "Microsoft Edge", "Arc")
STORES = {
    "ssh": CredentialStore(
        (
            *("$HOME/.ssh", "$SSH_AUTH_SOCK", "$HOME/.1password/agent.sock"),
            *("$RUNTIME/ssh-agent.socket", "$RUNTIME/openssh_agent", "$RUNTIME/gcr"),
            "$RUNTIME/keyring",
        ),
        r"Permission denied \(publickey|Host key verification failed|authentication agent"
        r"|Error connecting to agent|Could not read from remote repository",
    ),
    "git": CredentialStore(
        (
            *("$HOME/.git-credentials", "$CONFIG/git/credentials", "$HOME/.netrc", "$NETRC"),
            *("$HOME/.git-credential-cache", "$CACHE/git/credential", "$HOME/.gcm"),
            "$VSCODE_GIT_IPC_HANDLE",
        ),
        r"could not read (Username|Password)|Authentication failed|401 (Unauthorized|Client Error)",
    ),
    "gh": CredentialStore(
        ("$CONFIG/gh", "$GH_CONFIG_DIR", "$CONFIG/hub", "$CONFIG/glab-cli", "$CONFIG/tea"),
        r"(gh|glab) auth login|could not read Username",
    ),
    "keyring": CredentialStore(
        ("$RUNTIME/bus", "$DBUS_SESSION_BUS_ADDRESS", "$DATA/keyrings", "$HOME/.password-store"),
        r"NoKeyringError|Secret Service|org\.freedesktop\.secrets",
        r"cli_auth_credentials_store\W+(keyring|auto)",
    ),
    "gpg": CredentialStore(("$HOME/.gnupg", "$GNUPGHOME", "$RUNTIME/gnupg"), r"No secret key"),
    "aws": CredentialStore(
        ("$HOME/.aws", "$AWS_SHARED_CREDENTIALS_FILE"),
        r"(locate|load) credentials|NoCredential|config profile .{0,80} could not be found",
        rf"CLAUDE_CODE_USE_(BEDROCK|MANTLE|ANTHROPIC_AWS){_ON}|amazon-bedrock|^bedrock[:/]",
        "AWS",
    ),
    "gcloud": CredentialStore(
        ("$CONFIG/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS"),
        r"gcloud auth|default credentials",
        rf"_USE_VERTEX(AI)?{_ON}|vertex-ai|google-vertex|^google-cloud:",
        "GOOGLE|CLOUDSDK",
    ),
    "azure": CredentialStore(
        ("$HOME/.azure", "$AZURE_CONFIG_DIR"),
        r"az login|DefaultAzureCredential",
        rf"CLAUDE_CODE_USE_FOUNDRY{_ON}",
        "AZURE",
    ),
    "huggingface": CredentialStore((), login=r"^huggingface[:/]", variables="HF"),
    "kube": CredentialStore(
        ("$HOME/.kube", "$KUBECONFIG"),
        r"server localhost:8080|kubeconfig|context .{0,80}(not set|exist)",
    ),
    "docker": CredentialStore(
        (
            *("$HOME/.docker/config.json", "$DOCKER_CONFIG/config.json", "$RUNTIME/containers"),
            *("$DOCKER_HOST", "/var/run/docker.sock", "$RUNTIME/docker.sock", "$RUNTIME/podman"),
            *("$HOME/.docker/run", "$HOME/.docker/desktop"),
        ),
        r"Docker (daemon|API|environment)|docker\.sock|docker login|server API version",
    ),
    "other services": CredentialStore(
        (
            *("$HOME/.pypirc", "$HOME/.vault-token", "$HOME/.terraform.d/credentials.tfrc.json"),
            *("$CONFIG/doctl", "$HOME/.oci"),
        )
    ),
    # They hold the user's sessions, and the dashboard's token.
    "browsers": CredentialStore(
        (
            *(f"$CONFIG/google-chrome{channel}" for channel in ("", "-beta", "-unstable")),
            *("$CONFIG/chromium", "$CONFIG/BraveSoftware", "$CONFIG/microsoft-edge"),
            *("$CONFIG/vivaldi", "$CONFIG/opera", "$CONFIG/mozilla", "$DATA/epiphany"),
            *("$HOME/.mozilla", "$HOME/.librewolf", "$HOME/.zen"),
            *(f"$HOME/snap/{name}/common" for name in ("firefox", "chromium", "brave")),
            *(f"$HOME/.var/app/{name}" for name in _FLATPAK_BROWSERS),
            *(f"$HOME/Library/Application Support/{name}" for name in _MACOS_BROWSERS),
        )
    ),
    # Each lies in its own agent's state, which that agent sees whole.
    "agents": CredentialStore(
        (
            *("$HOME/.claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json"),
            *("$HOME/.codex/auth.json", "$CODEX_HOME/auth.json", "$DATA/opencode/auth.json"),
            *("$HOME/.gemini/oauth_creds.json", "$HOME/.qwen/oauth_creds.json"),
            *("$CONFIG/cursor/auth.json", "$HOME/.openclaw/credentials"),
        )
    ),
}
# Compiled here, because every job is forked from a process that has loaded this module.
_LOGINS = {store: re.compile(store.login) for store in STORES.values() if store.login}
# A path in a list or in a socket's address. What follows just two slashes is a host.
_PATH_IN_VALUE = re.compile(r"(?<![^:=])(?://)?(/[^/:,;][^:,;]*)")
_SETTINGS_FILES = (
    "settings.json",
    "config.toml",
    "config.json",
    "config.yaml",
    "opencode.json",
    "opencode.jsonc",
    "openclaw.json",
)
# The variables that choose an agent's provider, by a word in that agent's command.
_OWN_VARIABLES = {"claude": "CLAUDE_CODE_USE_", "gemini": "GOOGLE_GENAI_", "opencode": "OPENCODE_"}


def _variables() -> dict[str, str]:
    home = Path.home()
    variables = {name: value for name, value in os.environ.items() if value}
    return variables | {
        "HOME": str(home),
        "CONFIG": variables.get("XDG_CONFIG_HOME", f"{home}/.config"),
        "CACHE": variables.get("XDG_CACHE_HOME", f"{home}/.cache"),
        "DATA": variables.get("XDG_DATA_HOME", f"{home}/.local/share"),
        "RUNTIME": variables.get("XDG_RUNTIME_DIR", f"/run/user/{os.getuid()}"),
    }


def paths_of(store: CredentialStore, variables: dict[str, str] | None = None) -> Iterator[Path]:
    """The real paths of those of its places that exist."""
    variables = variables or _variables()
    for place in store.places:
        text = Template(place).safe_substitute(variables)
        for path in [text] if "/" in place else _PATH_IN_VALUE.findall(text):
            if path.startswith("/") and os.path.exists(path):  # noqa: PTH110
                yield Path(path).resolve()


def hidden(opened: Sequence[Path]) -> dict[Path, CredentialStore]:
    """Every path to hide, but for those that are in `opened` or in one of its folders."""
    kept, variables = [path.resolve() for path in opened], _variables()
    return {
        path: store
        for store in STORES.values()
        for path in paths_of(store, variables)
        # A variable could name the whole of the home folder.
        if not (any(map(path.is_relative_to, kept)) or Path.home().resolve().is_relative_to(path))
    }


def logins(agent: AgentConfig, model: str | None, state: Sequence[str]) -> list[Path]:
    """What an agent needs to log in: its own `state`, and the store of its model's provider."""
    if registry.driver_class(agent.kind).sees_credentials:
        return [Path("/")]
    stores = needed(agent, model, state)
    return [*map(Path, state), *(path for store in stores for path in paths_of(store))]


def needed(agent: AgentConfig, model: str | None, state: Sequence[str]) -> list[CredentialStore]:
    """The stores of the provider that an agent's model, variables or settings choose."""
    programs = " ".join([agent.kind, *(Path(word).name for word in agent.command)])
    own = tuple(prefix for word, prefix in _OWN_VARIABLES.items() if word in programs)
    env = {**os.environ, **agent.env}
    clues = [model or agent.model or "", *agent.args]
    clues += [f"{name}={value}" for name, value in env.items() if name.startswith(own)]
    clues += texts_of(settings_files(state))
    return [store for store, login in _LOGINS.items() if any(map(login.search, clues))]


def settings_files(folders: Sequence[str]) -> list[Path]:
    return [Path(folder, name) for folder in folders for name in _SETTINGS_FILES]


def texts_of(files: Sequence[Path]) -> Iterator[str]:
    for file in files:
        with suppress(OSError):
            if file.is_file():
                yield file.read_text(errors="replace")

"""The settings that Baton gives Claude Code for one turn."""

import json
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from baton.agents import claude_hook
from baton.model.agent import Request

# Claude Code refuses to bypass permissions as root, so they are granted one by one: these tools
# anywhere, and edits in the checkout and the writable folders. The user's own rules still apply.
ALLOWED_TOOLS = ("Bash", "Read", "Glob", "Grep", "WebFetch", "WebSearch")
_PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json")
# Claude Code's own sandbox does not confine the hooks and servers that these would start.
_STARTS_PROGRAMS = (".claude", ".mcp.json")


def turn_settings(request: Request, env: Mapping[str, str], *, own_sandbox: bool) -> dict[str, Any]:
    closed = [".git", *(_STARTS_PROGRAMS if own_sandbox else ())]
    hook = [sys.executable, "-P", "-m", claude_hook.__name__, request.checkout, *closed]
    handler = {"type": "command", "command": shlex.join(hook)}
    settings: dict[str, Any] = {"hooks": {"PermissionRequest": [{"hooks": [handler]}]}}
    if request.project:
        settings["permissions"] = _project_rules(Path(request.project), env)
    if own_sandbox:
        settings["sandbox"] = _sandbox(request)
    elif request.sandbox == "outer":
        settings["sandbox"] = {"enabled": False}
    return settings


def _project_rules(project: Path, env: Mapping[str, str]) -> dict[str, list[str]]:
    """The permission rules that would hold if the user ran Claude Code in the project.

    Claude Code has never been told to trust a checkout, so it ignores the allow rules there. These
    come from the user's own working tree, which agents do not write.
    """
    allow = _further_allowed(project) if _is_trusted(project, env) else []
    return {"deny": _rules(project, "deny"), "ask": _rules(project, "ask"), "allow": allow}


def ignored_rules(project: Path, env: Mapping[str, str]) -> list[str]:
    """The allow rules that would matter, if only the user had trusted the project."""
    return [] if _is_trusted(project, env) else _further_allowed(project)


def _further_allowed(project: Path) -> list[str]:
    # A remembered command may have a key in it, and these settings show in `ps`.
    return [rule for rule in _rules(project, "allow") if rule.split("(")[0] not in ALLOWED_TOOLS]


def _rules(project: Path, kind: str) -> list[str]:
    lists = (_lookup(project / name, "permissions", kind) for name in _PROJECT_FILES)
    return [str(rule) for each in lists if isinstance(each, list) for rule in each]


def _is_trusted(project: Path, env: Mapping[str, str]) -> bool:
    state = Path(env.get("CLAUDE_CONFIG_DIR") or env.get("HOME") or Path.home(), ".claude.json")
    return _lookup(state, "projects", str(project), "hasTrustDialogAccepted") is True


def _lookup(path: Path, *keys: str) -> Any:
    """A value in a JSON file, or None. Claude Code itself reports a file that is broken."""
    try:
        value = json.loads(path.read_bytes())
        for key in keys:
            value = value[key]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return value


def _sandbox(request: Request) -> dict[str, Any]:
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {
            "allowWrite": [request.scratch, *request.writable],
            "denyRead": request.hidden,
        },
        # Go checks certificates through a service of macOS. Opening it gives nothing away, since
        # every domain is allowed already.
        "enableWeakerNetworkIsolation": True,
        "network": {"allowedDomains": ["*"], "allowLocalBinding": True},
    }

"""The settings that Baton gives Claude Code for one turn."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from baton.agents import claude_hook
from baton.model.agent import Request

_PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json")
# Claude Code's own sandbox does not confine the hooks and servers that these would start.
_STARTS_PROGRAMS = (".claude", ".mcp.json")


def turn_settings(request: Request, state_file: Path, *, own_sandbox: bool) -> dict[str, Any]:
    """`state_file` is .claude.json, which records the folders that the user has trusted."""
    closed = [".git", *(_STARTS_PROGRAMS if own_sandbox else ())]
    hook = [sys.executable, "-P", "-m", claude_hook.__name__, request.checkout, *closed]
    handler = {"type": "command", "command": shlex.join(hook)}
    settings: dict[str, Any] = {"hooks": {"PermissionRequest": [{"hooks": [handler]}]}}
    if request.project:
        settings["permissions"] = project_rules(Path(request.project), state_file)
    if own_sandbox:
        settings["sandbox"] = _sandbox(request)
    elif request.sandbox == "outer":
        settings["sandbox"] = {"enabled": False}
    return settings


def project_rules(project: Path, state_file: Path) -> dict[str, list[str]]:
    """The permission rules that would hold if the user ran Claude Code in the project.

    Claude Code has never been told to trust a checkout, so it ignores the allow rules there. These
    come from the user's own working tree, which agents do not write.
    """
    kinds = ("deny", "ask", "allow") if is_trusted(project, state_file) else ("deny", "ask")
    return {kind: rules(project, kind) for kind in kinds}


def rules(project: Path, kind: str) -> list[str]:
    lists = (_lookup(project / name, "permissions", kind) for name in _PROJECT_FILES)
    return [rule for each in lists if isinstance(each, list) for rule in each]


def is_trusted(project: Path, state_file: Path) -> bool:
    return _lookup(state_file, "projects", str(project), "hasTrustDialogAccepted") is True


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

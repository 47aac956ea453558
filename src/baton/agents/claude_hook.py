"""Answer Claude Code's requests for permission to change the checkout.

Even when edits are accepted, it asks before it changes files such as `.npmrc` or `.husky/`, and no
allow rule covers them. It runs this program as its `PermissionRequest` hook, with the checkout and
the names in it that stay closed as arguments. Saying nothing leaves the request refused. Deny rules
never get this far.
"""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_ALLOW = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
_BETWEEN_WORDS = re.compile(r"""[\s;&|<>()='"]+""")
# Where a command with one of these writes cannot be told without running it.
_EXPANSION = re.compile(r"[$`~{\\]")


def allows(request: dict[str, Any], checkout: Path, closed: Sequence[str]) -> bool:
    # A request that comes from one of the user's own `ask` rules has no suggestions.
    if "permission_suggestions" not in request:
        return False
    match request["tool_name"], request["tool_input"]:
        case "Write" | "Edit" | "NotebookEdit", {"file_path": path} | {"notebook_path": path}:
            names = [path]
        case "Bash", {"command": command} if not _EXPANSION.search(command):
            names = [word for word in _BETWEEN_WORDS.split(command) if word not in ("", os.devnull)]
        case _:
            return False
    return all(_is_open(Path(request["cwd"], name), checkout, closed) for name in names)


def _is_open(path: Path, checkout: Path, closed: Sequence[str]) -> bool:
    path, checkout = path.resolve(), checkout.resolve()
    if checkout not in path.parents:
        return False
    return not any(part.lower() in closed for part in path.relative_to(checkout).parts)


if __name__ == "__main__" and allows(json.load(sys.stdin), Path(sys.argv[1]), sys.argv[2:]):
    print(json.dumps({"hookSpecificOutput": _ALLOW}))

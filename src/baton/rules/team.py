"""What the rules do with commands that concern the team."""

from collections.abc import Callable
from typing import Any

from baton.model.command import Command
from baton.model.state import State

COMMANDS: dict[type[Command], Callable[[State, Any], None]] = {}

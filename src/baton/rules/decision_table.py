"""What a line does with a return."""

from typing import Literal

from baton.model.replies import GoalStatus, Return, Tag

Action = Literal["advance", "again", "pass_on", "take_over", "finish", "wait", "block", "ask"]

# A pair that is not here contradicts itself.
TABLE: dict[tuple[Tag, GoalStatus], Action] = {
    ("autopilot", "complete"): "advance",
    ("autopilot", "partial"): "again",
    ("autopilot", "waiting"): "wait",
    ("autopilot", "blocked"): "block",
    ("handoff", "complete"): "pass_on",
    ("handoff", "partial"): "take_over",
    ("done", "complete"): "finish",
    ("idle", "waiting"): "wait",
    ("idle", "partial"): "wait",
    ("blocked", "blocked"): "block",
    ("blocked", "partial"): "block",
    ("need_user", "complete"): "ask",
    ("need_user", "partial"): "ask",
    ("need_user", "waiting"): "ask",
    ("need_user", "blocked"): "ask",
}

# A handoff to one of these is no handoff to a role.
HANDOFF_TO: dict[str, Tag] = {"user": "need_user", "none": "autopilot"}


def action(returned: Return, *, to_a_line: bool = False) -> Action | None:
    tag = returned.tag
    if tag == "handoff":
        tag = "autopilot" if to_a_line else HANDOFF_TO.get(returned.next_role or "", tag)
    if tag is None or returned.goal_status is None:
        return None
    return TABLE.get((tag, returned.goal_status))


def completes(returned: Return) -> bool:
    """Whether the round claims its node, and so is repaired until it lands."""
    return action(returned) in ("advance", "pass_on", "finish")

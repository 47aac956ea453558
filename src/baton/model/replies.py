"""What Baton understood of an agent's final message. `None` means unreadable."""

from typing import Literal

from msgspec import Struct

Status = Literal["success", "partial", "blocked"]
Verification = Literal[
    "live-ui-verified",
    "unit-test-verified",
    "type-check-only",
    "verifier-blocked",
    "verifier-failed",
    "not-verified",
]
Tag = Literal["autopilot", "done", "idle", "blocked", "handoff", "need_user"]
GoalStatus = Literal["partial", "complete", "waiting", "blocked"]
# The values of a reply's fields on which no work lands as finished. The rest are good news.
BAD_NEWS = {
    *("partial", "blocked", "waiting", "idle", "need_user"),
    *("verifier-blocked", "verifier-failed", "not-verified", "fail", "failed", "inconclusive"),
}
MAX_TESTS_CHANGED = 2000


class Claim(Struct, frozen=True):
    """One measurement line: `name: before OP after`. A lone value has no `before` or `op`."""

    name: str
    before: str | None
    op: str | None
    after: str


class Handoff(Struct, omit_defaults=True):
    """The final message of a planner, worker or verifier."""

    status: Status | None = None
    branch: str | None = None
    verification: Verification | None = None
    measurements: list[Claim] | None = None
    # From the judge of a task's candidates: the number of the best.
    winner: int | None = None
    # The agent's account of the existing tests that it changed.
    tests_changed: str = ""


class Return(Struct, omit_defaults=True):
    """The final message of a line's round."""

    tag: Tag | None = None
    line: str | None = None
    node: str | None = None
    goal_status: GoalStatus | None = None
    next_role: str | None = None
    waiting_on: str | None = None
    proof_target: str | None = None
    proof_id: str | None = None
    proof_location: str | None = None
    # By lower-case title: goal, completed, changed files, current status, next, risk, remember.
    sections: dict[str, str] = {}
    # Why a required header is None, in words that the agent can act on.
    problems: list[str] = []
    # The agent's account of the existing tests that it changed.
    tests_changed: str = ""

"""The failure class of whatever Cursor's API or the remote can answer."""

import re

from baton.agents.failures import classify
from baton.model.agent import Failure, FailureMode

# The codes whose HTTP status says too little, or the wrong thing.
_BY_CODE: dict[str, FailureMode] = {
    "agent_archived": "unknown",
    "agent_busy": "rate-limit",
    "integration_not_connected": "setup",
    "invalid_branch_name": "setup",
    "invalid_model": "unknown-model",
    "repository_access": "setup",
    "repository_required": "setup",
    "service_account_required": "setup",
    "usage_limit_exceeded": "setup",
}
# A plan's cap on concurrent agents has no code of its own.
_TOO_MANY_AGENTS = re.compile(r"agents simultaneously|concurrent (cloud )?agents", re.IGNORECASE)
_UNREACHABLE = re.compile(
    r"(failed|couldn't) (to )?connect|timed out|hung up|early EOF|RPC failed|did not finish",
    re.IGNORECASE,
)


class CloudError(Exception):
    """A turn cannot go on. `status` and `code` are the API's, if it was the API that answered."""

    def __init__(self, failure: Failure, status: int = 0, code: str = "") -> None:
        super().__init__(failure.error)
        self.failure, self.status, self.code = failure, status, code

    @property
    def passing(self) -> bool:
        """Whether the same request may work later."""
        return self.failure.mode in ("network-drop", "rate-limit")


def from_response(status: int, code: str, message: str, retry_after: str | None) -> CloudError:
    text = f"Cursor answered {status} {code}".strip() + f": {message}"
    if retry_after:
        text += f" (Retry-After: {retry_after})"
    mode = "rate-limit" if _TOO_MANY_AGENTS.search(message) else _BY_CODE.get(code)
    return CloudError(classify(text, status, mode=mode), status, code)


def from_git(error: str) -> Failure:
    """What is not the network's fault is for the user to mend: a login, a right or a rule."""
    failure = classify(f"Its code could not travel through the remote: {error}")
    if failure.mode != "unknown":
        return failure
    return Failure("network-drop" if _UNREACHABLE.search(error) else "setup", failure.error)

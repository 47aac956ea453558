"""The kind `cursor-cloud` as the rest of Baton sees it. Its work is done in `bridge`."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from baton.agents.bridge import ListingBridgeDriver
from baton.agents.cursor_cloud.remote import BRANCHES, find_remote
from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.agent import Request

KEY_VARIABLE = "CURSOR_API_KEY"


class CursorCloudDriver(ListingBridgeDriver):
    module = "baton.agents.cursor_cloud.bridge"
    reattaches = True
    untriable = "a turn would start a cloud machine on your remote"
    # Time to cancel the cloud run and fetch its work.
    tidies: ClassVar[float] = 30.0

    @classmethod
    def announce(
        cls, name: str, env: Mapping[str, str], worktree: Path, repo_url: str | None
    ) -> list[str]:
        api_key(env)
        remote = find_remote(Repository.discover(worktree), repo_url)
        return [
            f"Each turn of {name} pushes its start commit, with its history and the workspace's "
            f"plan, handoffs and reference files, to a branch under {BRANCHES}/ on {remote.name}, "
            f"for Cursor to clone from {remote.address}. Baton deletes that branch when the work "
            "is back."
        ]

    def state_paths(self) -> list[str]:
        return [str(state_folder(self.request))]


def state_folder(request: Request) -> Path:
    """Beside the run's checkouts: it outlives a turn and a reboot, and is removed with them."""
    return Path(request.checkout).parents[1] / "cursor-cloud"


def api_key(env: Mapping[str, str]) -> str:
    key = env.get(KEY_VARIABLE, "").strip()
    # An HTTP library would refuse any other character, and quote the key in its error.
    if not (key and key.isascii() and key.isprintable()):
        fault = "has characters that no key has" if key else "is not set"
        raise BatonError(f"{KEY_VARIABLE} {fault}: export a key from Cursor's dashboard.")
    return key

"""The kind `cursor-cloud` as the rest of Baton sees it. Its work is done in `bridge`."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from baton.agents.bridge import ListingBridgeDriver, serve
from baton.agents.cursor_cloud.flight import state_folder
from baton.agents.cursor_cloud.key import KEY_VARIABLE, api_key
from baton.agents.cursor_cloud.remote import BRANCHES, find_remote
from baton.git.repository import Repository


class CursorCloudDriver(ListingBridgeDriver):
    kind = "cursor-cloud"
    key_variable = KEY_VARIABLE
    reattaches = True
    # It pushes with the user's git, whose credential helper could read any store.
    sees_credentials = True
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

    def environment(self) -> dict[str, str]:
        # The job's own settings for git would refuse its pushes.
        return {"GIT_CONFIG_PARAMETERS": ""}

    def state_paths(self) -> list[str]:
        return [str(state_folder(self.request))]


if __name__ == "__main__":
    from baton.agents.cursor_cloud.bridge import main, models

    serve(main, models)

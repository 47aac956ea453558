"""A tree as its state files show it, whichever tool wrote them, and stopping it from afar."""

import os
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from baton.errors import BatonError
from baton.formats.handoff import branch_name
from baton.formats.state import StateFile, TaskRow, read_state
from baton.git import remotes
from baton.git.command import GitError
from baton.git.repository import Repository
from baton.secrets import redact

_FETCH_SECONDS = 120
_UNFINISHED = ("pending", "running")
_CLOUD_AGENT = re.compile(r"bc-[\w-]+")


class TreeRow(TaskRow, kw_only=True):
    """A row of a state.json, with its place in the tree."""

    key: str
    depth: int


class Tree(Struct, rename="camel"):
    """Each task comes before those below it. `problems` says what could not be read."""

    root_slug: str
    tasks: list[TreeRow] = []
    problems: list[str] = []

    def under(self, agent_id: str | None) -> list[TreeRow]:
        """An agent's own task, and everything below it by `parentAgentId`."""
        if agent_id is None:
            return self.tasks
        above, found = {agent_id}, []
        for node in self.tasks:
            if agent_id == node.agent_id or node.parent_agent_id in above:
                found.append(node)
                above.add(node.agent_id or agent_id)
        if not found:
            raise BatonError(f"{self.root_slug} has no agent {agent_id}. `baton crawl` lists them.")
        return found


class Stopped(Struct):
    """The keys of the tasks that were stopped, and why any others were not."""

    stopped: list[str] = []
    problems: list[str] = []


# Given a plan's state and one of its subplanners, that subplanner's state.
Below = Callable[[StateFile, TaskRow], StateFile | None]


def walk(file: StateFile, below: Below, above: tuple[str, ...] = ()) -> Iterator[TreeRow]:
    for row in file.tasks:
        fields = {name: getattr(row, name) for name in row.__struct_fields__}
        yield TreeRow(**fields, key="/".join((*above, row.name)), depth=len(above))
        if row.type == "subplanner" and (own := below(file, row)):
            yield from walk(own, below, (*above, row.name))


class StateBranches:
    """State files on branches, here or on the remote. What cannot be read goes in `problems`."""

    def __init__(self, repo: Repository, problems: list[str], *, fetch: bool) -> None:
        self._git, self._problems = repo.user_git, problems
        self._remote, self._fetch = remotes.default(repo), fetch
        self._seen: set[tuple[str, str]] = set()

    def tip(self, branch: str) -> str | None:
        """The newer of the local branch and the remote's; where they differ, the remote's."""
        if self._remote is None:
            return self._git.resolve(branch)
        branch = branch.removeprefix(f"{self._remote}/")
        tracking = f"refs/remotes/{self._remote}/{branch}"
        if self._fetch and self._git.call("check-ref-format", tracking, ok=(0, 1))[0] == 0:
            try:
                wanted = f"+refs/heads/{branch}:{tracking}"
                self._git(*remotes.FETCH, "--", self._remote, wanted, timeout=_FETCH_SECONDS)
            except GitError as error:
                if "couldn't find remote ref" not in str(error):
                    self._fetch = False
                    self._problems.append(f"This may be out of date. {redact(str(error))}")
        ours, theirs = self._git.resolve(branch), self._git.resolve(tracking)
        if ours and theirs and self._git.merge_base(ours, theirs) == theirs:
            return ours
        return theirs or ours

    def read(self, commit: str | None, slug: str) -> StateFile | None:
        """Each file is read once, so a tree that refers to itself has an end."""
        if commit is None or (commit, slug) in self._seen:
            return None
        self._seen.add((commit, slug))
        path = f".orchestrate/{slug}/state.json"
        code, text = self._git.call("cat-file", "blob", f"{commit}:{path}", ok=(0, 128))
        return None if code else read_state(os.fsencode(text), f"{path} in {commit[:12]}")

    def below(self, commit: str | None) -> Below:
        """Baton keeps a subplanner's state beside its parent's; the plugin, on its own branch."""

        def find(parent: StateFile, row: TaskRow) -> StateFile | None:
            try:
                found = self.read(commit, f"{parent.root_slug}--{row.name}")
                if not found and row.status != "pending" and (branch := branch_name(row.branch)):
                    found = self.read(self.tip(branch), row.name)
            except BatonError as error:
                self._problems.append(str(error))
                return None
            if not found and row.agent_id:
                self._problems.append(f"No state was found for the subplanner {row.name}.")
            return found

        return find


def kill_tree(tree: Tree, agent_id: str | None = None) -> Stopped:
    """Stop a tree that no engine here drives. Only Cursor's cloud agents can be reached."""
    open_nodes = [node for node in tree.under(agent_id) if node.status in _UNFINISHED]
    running = [node for node in open_nodes if node.status == "running" and node.agent_id]
    begun = (node.agent_id for node in tree.tasks if node.agent_id)
    if open_nodes and not all(map(_CLOUD_AGENT.fullmatch, begun)):
        raise BatonError(
            f"{tree.root_slug} is driven from another clone. Run `baton kill-tree "
            f"{tree.root_slug}` there."
        )
    result = Stopped(problems=list(tree.problems))
    if running:
        import asyncio

        asyncio.run(_cancel_in_cloud(running, result))
    return result


async def _cancel_in_cloud(nodes: list[TreeRow], result: Stopped) -> None:
    """Planners come first, so that none is left to start a task again."""
    from baton.agents.cursor_cloud.client import Client
    from baton.agents.cursor_cloud.errors import CloudError

    client = Client(os.environ)
    for node in nodes:
        agent = node.agent_id or ""
        try:
            if latest := await client.latest_run(agent):
                await client.cancel(agent, latest)
                result.stopped.append(node.key)
        except CloudError as error:
            result.problems.append(f"{node.key} was not stopped: {error}")

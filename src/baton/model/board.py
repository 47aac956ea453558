"""board.toml. The JSON Schema is generated from these types."""

from typing import Annotated

from msgspec import Meta

from baton.model.config import Count, Dollars, Duration, Toml
from baton.model.plan import Text

Id = Annotated[str, Meta(pattern="^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class Node(Toml):
    """One step of a line."""

    owner: Annotated[Text, Meta(description="The role that takes this node.")] = "worker"
    task: Annotated[str, Meta(description="What to do. Only the end node may have none.")] = ""
    next_on_done: Annotated[str | None, Meta(description="The node that follows.")] = None
    next_on_partial: Annotated[str | None, Meta(description="Default: this node again.")] = None
    after: Annotated[list[str], Meta(description="Each `line/node` to wait for on entering.")] = []
    paths_allowed: list[Text] = []
    paths_forbidden: list[Text] = []
    changes_tests: Annotated[
        list[Text], Meta(description="Existing tests and check settings that it may change.")
    ] = []
    checks: Annotated[list[Text], Meta(description="Shell commands that must pass.")] = []
    proof: Annotated[bool, Meta(description="Completes only with proof of delivery.")] = False
    tree: Annotated[bool, Meta(description="The task is a goal for a planner tree.")] = False


class LineSpec(Toml):
    """A chain or loop of nodes."""

    nodes: Annotated[dict[Id, Node], Meta(min_length=1)]
    goal: str = ""
    end_node: Annotated[str | None, Meta(description="The last node. A loop may have none.")] = None
    current_node: Annotated[
        str | None, Meta(description="Where to start. Default: the first node.")
    ] = None
    done_when: Annotated[
        str | None, Meta(description="A command that must pass to close the line.")
    ] = None
    every: Annotated[Duration | None, Meta(description="The least time between laps.")] = None
    at: Annotated[
        str | None, Meta(description='When a lap begins: cron in local time, such as "0 2 * * *".')
    ] = None
    max_rounds: Annotated[Count, Meta(description="Rounds with no progress before Baton asks.")] = 6

    def onward(self, node: str) -> list[str]:
        """The nodes from this one to the end, or once around the loop."""
        path: dict[str, None] = {}
        step: str | None = node
        while step in self.nodes and step not in path:
            assert step is not None
            path[step] = None
            step = None if step == self.end_node else self.nodes[step].next_on_done
        return list(path)

    def reachable(self, node: str) -> set[str]:
        """Every node that the line can still visit from this one, itself included."""
        found: set[str] = set()
        todo: list[str | None] = [node]
        while todo:
            step = todo.pop()
            if step is not None and step in self.nodes and step not in found:
                found.add(step)
                todo.append(self.nodes[step].next_on_partial)
                if step != self.end_node:
                    todo.append(self.nodes[step].next_on_done)
        return found


class Board(Toml):
    """Lines that run side by side."""

    lines: Annotated[dict[Id, LineSpec], Meta(min_length=1)]
    goal: str = ""
    records_dir: Annotated[
        str | None, Meta(description="Where records go. Default: the workspace.")
    ] = None
    max_turns_per_day: Count | None = None
    budget_usd_per_day: Dollars | None = None

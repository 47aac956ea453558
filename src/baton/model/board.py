"""board.toml. The JSON Schema is generated from these types."""

from typing import Annotated

from msgspec import Meta

from baton.model.config import Count, Dollars, Duration, Toml
from baton.model.plan import Text

Id = Annotated[str, Meta(pattern="^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class Node(Toml):
    """One step of a line."""

    owner: Text = "worker"
    task: str = ""
    next_on_done: str | None = None
    next_on_partial: str | None = None
    after: list[str] = []
    paths_allowed: list[Text] = []
    paths_forbidden: list[Text] = []
    checks: list[Text] = []
    proof: bool = False
    tree: bool = False


class LineSpec(Toml):
    """A chain or loop of nodes."""

    nodes: Annotated[dict[Id, Node], Meta(min_length=1)]
    goal: str = ""
    end_node: str | None = None
    current_node: str | None = None
    done_when: str | None = None
    every: Duration | None = None
    max_rounds: Count = 6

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
    records_dir: str | None = None
    max_turns_per_day: Count | None = None
    budget_usd_per_day: Dollars | None = None

"""board.toml."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from baton.formats.decode import build, limit_count, parse_toml
from baton.formats.problems import Problem, Where, show, suggest
from baton.formats.values import check_duration, check_name, check_patterns
from baton.model import cron
from baton.model.board import Board, LineSpec

# They loosen a limit, or say where Baton writes.
_USERS_ONLY = ("records_dir", "max_turns_per_day", "budget_usd_per_day")


def read_board(data: bytes, source: str, *, from_planner: bool = False) -> Board:
    """Read a board, or raise InvalidFileError with all that is wrong in it."""
    values = parse_toml(data, source)
    nodes = (_table(line, "nodes") for line in _table(values, "lines").values())
    limit_count(sum(map(len, nodes)), "nodes", source)
    return build(values, Board, source, _check_draft if from_planner else _check_board)


def _table(value: object, key: str) -> dict[str, object]:
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def _start(line: LineSpec) -> str:
    return line.current_node or next(iter(line.nodes))


def _check_draft(board: Board) -> Iterator[Problem]:
    for key in _USERS_ONLY:
        if getattr(board, key) is not None:
            yield Problem((key,), "is for the user to set; leave it out")
    yield from _check_board(board)


def _check_board(board: Board) -> Iterator[Problem]:
    yield from _check_names(("lines",), board.lines)
    sound = all(line.nodes for line in board.lines.values())
    for name, line in board.lines.items():
        at: Where = ("lines", name)
        yield from _check_names((*at, "nodes"), line.nodes)
        yield from check_duration((*at, "every"), line.every)
        yield from _check_schedule((*at, "at"), line)
        for node_name, node in line.nodes.items():
            if node_name != line.end_node and not node.task.strip():
                message = "is missing; only a line's end_node may have no task"
                yield Problem((*at, "nodes", node_name, "task"), message)
            if node.tree and node.proof:
                message = "cannot go with `tree`; deliver in a node of its own, after the tree"
                yield Problem((*at, "nodes", node_name, "proof"), message)
        for problem in _check_edges(at, line, board):
            sound = False
            yield problem
    yield from check_patterns(
        (("lines", name, "nodes", node_name, key), getattr(node, key))
        for name, line in board.lines.items()
        for node_name, node in line.nodes.items()
        for key in ("paths_allowed", "paths_forbidden", "changes_tests")
    )
    # Behind a broken edge every wait would look hopeless.
    if sound:
        yield from _check_first_waits(board)
        yield from _check_later_waits(board)


def _check_schedule(where: Where, line: LineSpec) -> Iterator[Problem]:
    if line.at is None:
        return
    if line.every is not None:
        yield Problem(where, "cannot go with `every`; keep one of them")
    try:
        cron.next_time(line.at, time.time())
    except ValueError as error:
        wanted = 'a cron expression, such as "0 2 * * *" for 02:00 each day'
        yield Problem(where, f"must be {wanted}, not {show(line.at)}: {error}")


def _check_names(at: Where, names: Iterable[str]) -> Iterator[Problem]:
    # Returns are read without regard to case, and so are file names on macOS. In a branch's
    # name, _ becomes -.
    seen: dict[str, str] = {}
    for name in names:
        yield from check_name((*at, name), name)
        if (first := seen.setdefault(name.lower().replace("_", "-"), name)) != name:
            message = f"differs from {show(first)} only in case, or in _ for -; rename one"
            yield Problem((*at, name), message)


def _check_edges(at: Where, line: LineSpec, board: Board) -> Iterator[Problem]:
    edges = {(*at, "end_node"): line.end_node, (*at, "current_node"): line.current_node}
    whole = bool(line.nodes)
    for name, node in line.nodes.items():
        here = (*at, "nodes", name)
        edges[*here, "next_on_done"] = node.next_on_done
        edges[*here, "next_on_partial"] = node.next_on_partial
        if node.next_on_done is None and name != line.end_node:
            whole = False
            message = f"is missing; name the next node, or give the line end_node = {show(name)}"
            yield Problem((*here, "next_on_done"), message)
        for index, target in enumerate(node.after):
            if fault := _unknown_target(target, board):
                yield Problem((*here, "after", index), fault)
    for where, step in edges.items():
        if step is not None and step not in line.nodes:
            whole = False
            yield Problem(where, f"this line has no node {show(step)}{suggest(step, line.nodes)}")
    if whole and line.end_node and line.end_node not in line.reachable(_start(line)):
        message = f"{show(line.end_node)} cannot be reached from {show(_start(line))}"
        yield Problem((*at, "end_node"), f"{message}; lead a next_on_done to it")


def _unknown_target(target: str, board: Board) -> str | None:
    line, slash, node = target.partition("/")
    if not slash:
        owner = next((name for name, spec in board.lines.items() if target in spec.nodes), None)
        hint = f"; did you mean {show(f'{owner}/{target}')}?" if owner else ""
        return f'must be "line/node", not {show(target)}{hint}'
    if line not in board.lines:
        return f"no line is named {show(line)}{suggest(line, board.lines)}"
    if node not in (nodes := board.lines[line].nodes):
        return f"line {show(line)} has no node {show(node)}{suggest(node, nodes)}"
    return None


def _check_first_waits(board: Board) -> Iterator[Problem]:
    """Play the board with every choice open. A node that is still held then is held for ever."""
    held: dict[tuple[str, str], set[str]] = {}
    waiters: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    met: set[str] = set()
    ready: list[tuple[str, str]] = []

    def enter(name: str, node: str | None) -> None:
        if node is not None and (name, node) not in held:
            held[name, node] = waits = set(board.lines[name].nodes[node].after) - met
            for target in waits:
                waiters[target].append((name, node))
            if not waits:
                ready.append((name, node))

    def meet(target: str) -> None:
        met.add(target)
        for waiter in waiters.pop(target, ()):
            held[waiter].remove(target)
            if not held[waiter]:
                ready.append(waiter)

    for name, line in board.lines.items():
        enter(name, _start(line))
    while ready:
        name, node = ready.pop()
        line = board.lines[name]
        for completed in line.nodes if node == line.end_node else [node]:
            meet(f"{name}/{completed}")
        enter(name, line.nodes[node].next_on_partial)
        if node != line.end_node:
            enter(name, line.nodes[node].next_on_done)

    stops = {name: node for (name, node), waits in held.items() if waits}
    for (name, node), waits in held.items():
        for index, target in enumerate(board.lines[name].nodes[node].after):
            if target in waits:
                other = target.partition("/")[0]
                if other == name:
                    why = "this line cannot complete that node before it enters this one"
                elif other in stops:
                    why = f"that line is itself held at {show(stops[other])}"
                else:
                    why = "that line never reaches the node, and never ends"
                where = ("lines", name, "nodes", node, "after", index)
                yield Problem(where, f"the wait for {show(target)} can never be met: {why}")


def _check_later_waits(board: Board) -> Iterator[Problem]:
    """A node in a loop waits on every lap, so not for a node that an endless line leaves behind."""
    loops: dict[str, list[str]] = {}
    left_behind: set[str] = set()
    for name, line in board.lines.items():
        if line.end_node is None:
            path = line.onward(_start(line))
            again = line.nodes[path[-1]].next_on_done
            assert again is not None
            loops[name] = path[path.index(again) :]
            left_behind.update(f"{name}/{node}" for node in set(path) - line.reachable(again))
    for name, loop in loops.items():
        for node in loop:
            for index, target in enumerate(board.lines[name].nodes[node].after):
                if target in left_behind:
                    yield Problem(
                        ("lines", name, "nodes", node, "after", index),
                        f"this node waits on every lap, but {show(target)} completes only once "
                        "and its line never ends; wait in a node before the loop",
                    )

"""plan.json, and the single task that `spawn --file` takes."""

from collections.abc import Collection, Iterator, Mapping

import msgspec

from baton.formats.decode import build, encode_json, limit_count, parse_json
from baton.formats.problems import Problem, Where, show, suggest
from baton.formats.values import MAX_NAME, check_duration, check_name, check_patterns
from baton.model.plan import Parser, Plan, TaskSpec, waits

_JS_FLAGS = "dgimsuvy"
# A far longer expression overflows the stack of its compiler, which ends the whole process.
_MAX_REGEX = 1000


def read_plan(
    data: bytes, source: str, *, from_planner: bool = False, existing: Collection[str] = ()
) -> Plan:
    """Read a plan, or raise InvalidFileError with all that is wrong in it.

    A planner's plan may have no tasks, and none named `root`. `existing` names the tasks outside
    the plan that it may refer to.
    """
    values = parse_json(data, source)
    if isinstance(values, dict) and isinstance(values.get("tasks"), list):
        limit_count(len(values["tasks"]), "tasks", source)
    return build(values, Plan, source, lambda plan: _check_plan(plan, from_planner, existing))


def read_task(data: bytes, source: str) -> TaskSpec:
    """Read one task. Whether the tasks that it refers to exist is left to the caller."""
    return build(parse_json(data, source), TaskSpec, source, _check_lone_task)


def write_plan(plan: Plan) -> bytes:
    """The plan as JSON, always with a `tasks` array for a planner to fill."""
    values = msgspec.to_builtins(plan)
    values.setdefault("tasks", [])
    return encode_json(values)


def _check_plan(plan: Plan, from_planner: bool, existing: Collection[str]) -> Iterator[Problem]:
    # A subplanner's slug holds its parent's slug and its own name.
    yield from check_name(("rootSlug",), plan.root_slug, 2 * MAX_NAME + 2)
    if plan.goal.isspace():
        yield Problem(("goal",), "must not be empty")
    if not plan.tasks and not from_planner:
        yield Problem(("tasks",), "needs at least one task")

    position: dict[str, int] = {}
    for index, task in enumerate(plan.tasks):
        position.setdefault(task.name, index)
    known = {*position, *existing}
    verifiers = {task.name for task in plan.tasks if task.type == "verifier"}

    for index, task in enumerate(plan.tasks):
        at: Where = ("tasks", index)
        yield from _check_task(at, task)
        if (first := position[task.name]) != index:
            yield Problem((*at, "name"), f"{show(task.name)} is taken by $.tasks[{first}]")
        if from_planner and task.name == "root":
            yield Problem((*at, "name"), '"root" names the root planner; choose another name')
        for where, name in _references(at, task):
            if name not in known:
                hint = suggest(name, known - {task.name})
                yield Problem(where, f"no task is named {show(name)}{hint}")
        if task.verifies in verifiers and task.verifies != task.name:
            message = f"{show(task.verifies)} is a verifier; name a worker or a subplanner"
            yield Problem((*at, "verifies"), message)

    tasks = enumerate(plan.tasks)
    yield from check_patterns(each for i, task in tasks for each in _paths(("tasks", i), task))

    graph = waits([plan.tasks[index] for name, index in position.items() if name])
    groups = {task.name: task.group for task in plan.tasks}
    for index, task in enumerate(plan.tasks):
        position.setdefault(f"group {task.group}", index)
        if task.group and any(groups.get(name) == task.group for name in task.depends_on):
            message = "names a task of its own group; the tasks of a group start at once"
            yield Problem(("tasks", index, "dependsOn"), message)
    for cycle in _cycles(graph):
        steps = cycle if len(cycle) <= 20 else [*cycle[:10], "...", *cycle[-9:]]
        message = f"these tasks wait for each other in a cycle: {' -> '.join([*steps, cycle[0]])}"
        yield Problem(("tasks", position[cycle[0]]), message)


def _references(at: Where, task: TaskSpec) -> Iterator[tuple[Where, str]]:
    if task.verifies:
        yield (*at, "verifies"), task.verifies
    for index, name in enumerate(task.depends_on):
        yield (*at, "dependsOn", index), name


def _paths(at: Where, task: TaskSpec) -> Iterator[tuple[Where, list[str]]]:
    yield (*at, "pathsAllowed"), task.paths_allowed
    yield (*at, "changesTests"), task.changes_tests
    yield (*at, "pathsForbidden"), task.paths_forbidden


def _check_lone_task(task: TaskSpec) -> Iterator[Problem]:
    yield from _check_task((), task)
    yield from check_patterns(_paths((), task))


def _check_task(at: Where, task: TaskSpec) -> Iterator[Problem]:
    yield from check_name((*at, "name"), task.name)
    yield from check_duration((*at, "timeoutSec"), task.timeout_sec)
    if task.scoped_goal.isspace():
        yield Problem((*at, "scopedGoal"), "must not be empty")
    if task.type == "verifier" and task.verifies is None:
        yield Problem((*at, "verifies"), "is missing; a verifier names the task that it verifies")
    if task.type in ("worker", "subplanner") and task.verifies is not None:
        yield Problem((*at, "verifies"), f"is for verifiers only, and this is a {task.type}")
    if task.type == "verifier" and task.checks:
        message = "would never run, since a verifier's work does not land; give them to its target"
        yield Problem((*at, "checks"), message)
    for key, is_set in (("group", task.group), ("candidates", task.candidates != 1)):
        if is_set and task.type != "worker":
            yield Problem((*at, key), f"is for workers only, and this is a {task.type}")
    if task.group and (task.candidates != 1 or task.starting_ref or task.open_pr):
        yield Problem((*at, "group"), "cannot be used with candidates, startingRef or openPR")
    for where, name in _references(at, task):
        if name == task.name:
            yield Problem(where, f"{show(name)} refers to itself")
    measured: set[str] = set()
    for index, measurement in enumerate(task.measurements):
        where = (*at, "measurements", index)
        if measurement.name in measured:
            yield Problem((*where, "name"), f"{show(measurement.name)} is measured twice")
        measured.add(measurement.name)
        if measurement.parser:
            yield from _check_parser((*where, "parser"), measurement.parser)


def _check_parser(at: Where, parser: Parser) -> Iterator[Problem]:
    if parser.kind == "wc-l" and parser.pattern:
        yield Problem((*at, "kind"), 'must be "regex" for the pattern to be used')
    if parser.kind != "regex":
        return
    if not set(parser.flags) <= set(_JS_FLAGS):
        yield Problem((*at, "flags"), f"must be letters from {_JS_FLAGS}, not {show(parser.flags)}")
    if not parser.pattern:
        yield Problem((*at, "pattern"), "is missing; a regex parser needs one")
        return
    if len(parser.pattern) > _MAX_REGEX:
        yield Problem((*at, "pattern"), f"is over {_MAX_REGEX:,} characters; filter in the command")
        return

    import regress

    try:
        regress.Regex(parser.pattern, parser.flags)
    except regress.RegressError as error:
        yield Problem((*at, "pattern"), f"is not a JavaScript regular expression: {error}")


def _cycles(needs: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """Cycles that share no task. The search keeps its own stack, as chains can be long."""
    finished: set[str] = set()
    for start in needs:
        trail = {} if start in finished else {start: iter(needs[start])}
        while trail:
            name = next(reversed(trail))
            step = next(trail[name], None)
            if step is None:
                finished.add(trail.popitem()[0])
            elif step in trail and step != name:
                cycle = [trail.popitem()[0]]
                while cycle[-1] != step:
                    cycle.append(trail.popitem()[0])
                finished.update(cycle)
                yield cycle[::-1]
            elif step in needs and step not in finished and step != name:
                trail[step] = iter(needs[step])

"""baton.toml, in layers."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from baton.errors import InvalidFileError
from baton.formats.decode import examine, parse_toml
from baton.formats.problems import Problem, Where, listed, show, suggest
from baton.formats.values import check_duration
from baton.model.config import Config


def read_config(layers: Sequence[tuple[str, bytes]], kinds: Sequence[str] = ()) -> Config:
    """Read `(source, bytes)` pairs. Later ones override earlier ones, tables key by key.

    If `kinds` are given, each agent must be of one of them.
    """
    parsed = [(source, parse_toml(data, source)) for source, data in layers]
    merged: dict[str, Any] = {}
    for _, values in parsed:
        merged = _merge(merged, values)
    result = examine(merged, Config, partial(_check_config, kinds))
    if isinstance(result, Config):
        return result

    blamed = [
        (max(reversed(parsed), key=lambda layer: _reach(layer[1], problem.where))[0], problem)
        for problem in (_with_advice(each, kinds) for each in result)
    ]
    sources = list(dict.fromkeys(source for source, _ in blamed))
    lines = [f"{source}: {problem}" if sources[1:] else problem for source, problem in blamed]
    raise InvalidFileError(" with ".join(sources), listed(lines))


def _with_advice(problem: Problem, kinds: Sequence[str]) -> Problem:
    if problem.message == "is missing" and problem.where[-1] == "kind" and kinds:
        return Problem(problem.where, f"is missing; give one of {', '.join(kinds)}")
    # A setting that is added at the end of a TOML file falls into its last table.
    if problem.message.startswith("unknown key") and problem.where[-1] in Config.__struct_fields__:
        return Problem(problem.where, "unknown key in this table; move it above the first [table]")
    return problem


def _merge(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merge(under.get(key), value) for key, value in over.items()}
    return over


def _reach(values: Any, where: Where) -> int:
    """How many steps of a path a layer has. The last layer that has the most wrote the value."""
    for steps, key in enumerate(where):
        if not isinstance(values, dict) or key not in values:
            return steps
        values = values[key]
    return len(where)


def _check_report_glob(pattern: str) -> Iterator[Problem]:
    import bracex

    try:
        paths = [PurePosixPath(each) for each in bracex.expand(pattern.strip())]
    except bracex.ExpansionLimitException:
        paths = []
    inside = all(path.parts and not path.is_absolute() and ".." not in path.parts for path in paths)
    if not (paths and inside) or pattern.startswith("~") or "\0" in pattern:
        message = f'must name files in the checkout, such as "build/*.xml", not {show(pattern)}'
        yield Problem(("test_report",), message)


def _check_config(kinds: Sequence[str], config: Config) -> Iterator[Problem]:
    if config.test_report is not None:
        yield from _check_report_glob(config.test_report)
    for key in ("check_timeout", "turn_timeout", "silence_timeout"):
        yield from check_duration((key,), getattr(config, key))
    for name, agent in config.agents.items():
        for key in ("claim_timeout", "lease"):
            yield from check_duration(("agents", name, key), getattr(agent, key))
        if kinds and agent.kind not in kinds:
            message = f"must be one of {', '.join(kinds)}, not {show(agent.kind)}"
            yield Problem(("agents", name, "kind"), message + suggest(agent.kind, kinds))
        if agent.kind == "command" and not (agent.command and agent.command[0].strip()):
            message = 'is missing; a command agent needs one, such as ["./my-agent", "--flag"]'
            yield Problem(("agents", name, "command"), message)

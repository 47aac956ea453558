"""Take code and tests out of a library. Whole lines are cut, so the rest keeps its layout."""

import ast
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from baton import BatonError
from bench.outcome.case import Case

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def held_back(case: Case, original: Path) -> list[str]:
    """The paths and pytest ids that are held back. A test's parameters all go with it."""
    functions = [
        f"{path.relative_to(original)}::{name}"
        for path in sorted((original / case.tests).rglob("test*.py"))
        for name, node in _definitions(ast.parse(path.read_bytes()))
        if isinstance(node, Function) and node.name.startswith("test")
    ]
    named = tuple(f"{each}{end}" for each in case.delete + case.hold_back for end in ("::", "/"))
    others = sorted({each for each in functions if not f"{each}::".startswith(named)})
    count = round(len(others) * case.hold_back_share)
    return case.hold_back + random.Random(case.seed).sample(others, count)


def cut(case: Case, root: Path) -> None:
    for target in case.delete + held_back(case, root):
        _remove(root, target)
    for pattern in case.hollow:
        if not (modules := sorted(root.glob(pattern))):
            raise BatonError(f"the library has no {pattern} to hollow")
        for module in modules:
            _hollow(module)


def _definitions(scope: ast.Module | ast.ClassDef) -> Iterator[tuple[str, Definition]]:
    """Each class and outermost function, in order, under the name that pytest gives it."""
    for node in scope.body:
        if isinstance(node, Definition):
            yield node.name, node
        if isinstance(node, ast.ClassDef):
            yield from ((f"{node.name}::{name}", inner) for name, inner in _definitions(node))


def _remove(root: Path, target: str) -> None:
    file, _, name = target.partition("::")
    path = root / file
    if not path.exists():
        raise BatonError(f"the library has no {file} to remove")
    if name:
        _remove_definition(path, name)
    elif path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def _remove_definition(path: Path, name: str) -> None:
    lines = path.read_bytes().splitlines(keepends=True)
    definitions = list(_definitions(ast.parse(b"".join(lines))))
    if not (nodes := [node for each, node in definitions if each == name]):
        raise BatonError(f"{path.name} has no {name} to remove")
    owner = dict(definitions).get(name.rpartition("::")[0])
    for node in reversed(nodes):
        empties_class = owner is not None and owner.body == nodes
        filler = [b" " * node.col_offset + b"pass\n"] if empties_class else []
        lines[_start(lines, node) : _end(lines, node)] = filler
    path.write_bytes(b"".join(lines))


def _hollow(path: Path) -> None:
    lines = path.read_bytes().splitlines(keepends=True)
    for _, node in reversed(list(_definitions(ast.parse(b"".join(lines))))):
        body = node.body[1:] if ast.get_docstring(node) is not None else node.body
        if isinstance(node, Function) and body:
            # The body may begin on the line of the signature.
            before = lines[body[0].lineno - 1][: body[0].col_offset]
            start = body[0].lineno - 1 if before.strip() else _start(lines, body[0])
            lines[start : _end(lines, node)] = [before + b"raise NotImplementedError\n"]
    path.write_bytes(b"".join(lines))


def _start(lines: list[bytes], node: ast.stmt) -> int:
    """Where a statement begins, with the decorators, comments and blank lines above it."""
    start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
    while start and lines[start - 1].strip()[:1] in (b"", b"#"):
        start -= 1
    return start


def _end(lines: list[bytes], node: Definition) -> int:
    """Where a definition ends, with the comments that trail inside it."""
    end, inside = node.end_lineno or node.lineno, b" " * (node.col_offset + 1)
    for number, line in enumerate(lines[end:], end + 1):
        if line.startswith(inside) and line.strip().startswith(b"#"):
            end = number
        elif line.strip():
            break
    return end

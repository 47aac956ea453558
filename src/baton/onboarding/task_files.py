"""What a command such as `make test` or `npm run lint` comes down to, by the project's files."""

import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from baton.formats.makefile import DEFAULT, Makefile, expand
from baton.formats.scripts import (
    JUSTFILES,
    MAKEFILES,
    PACKAGE_MANAGERS,
    is_shell_script,
    joined_lines,
    read_ini,
    with_pre_and_post,
)
from baton.onboarding.project_files import ProjectFiles
from baton.onboarding.scripts import ShellCommand, commands_in, joined

_MAX_DEPTH = 6
_TASKFILES = ("Taskfile.yml", "Taskfile.yaml")


def expanded(files: ProjectFiles, command: ShellCommand) -> list[ShellCommand]:
    """The commands that are really run. One that is no task of the project's stands for itself."""
    seen: set[tuple[str, str]] = set()

    def unfold(command: ShellCommand, depth: int) -> Iterator[ShellCommand]:
        script = task_script(files.within(command.folder), command.words)
        if script is None or depth == _MAX_DEPTH:
            yield command
        elif (command.text, command.folder) not in seen:
            seen.add((command.text, command.folder))
            for inner in commands_in(script, command.source, command.folder):
                yield from unfold(inner, depth + 1)

    return list(unfold(command, 0))


def task_script(files: ProjectFiles, words: list[str]) -> str | None:
    """The script behind a command, if it names a task."""
    program, *arguments = words or [""]
    if reader := _READERS.get(program):
        return reader(files, arguments)
    path = joined("", arguments[0] if program in ("sh", "bash") and arguments else program)
    text = files.text(path)
    return text if text and is_shell_script(path, text) else None


def _names(arguments: list[str]) -> list[str]:
    return [word for word in arguments if re.fullmatch(r"[A-Za-z_.][\w:./-]*", word)]


def _recipes(text: str, program: str, targets: list[str]) -> str | None:
    """A command for each target that these need, and then their own recipes."""
    makefile = Makefile(text)
    values = makefile.values | {"MAKE": "make"}
    rules, lines = makefile.rules_by_target(values), []
    for rule in (rule for target in targets or [DEFAULT] for rule in rules.get(target, [])):
        lines += [f"{program} {name}" for name in rule.needs if name in rules]
        lines += [line.text.lstrip("@+-") for line in rule.recipe]
    script = expand("\n".join(lines), values)
    return script if script.strip() else None


def _make(files: ProjectFiles, arguments: list[str]) -> str | None:
    if "-C" in arguments or "-f" in arguments:
        return None
    return _recipes(files.text(*MAKEFILES), "make", _names(arguments))


def _just(files: ProjectFiles, arguments: list[str]) -> str | None:
    return _recipes(files.text(*JUSTFILES), "just", _names(arguments)[:1])


def _task(files: ProjectFiles, arguments: list[str]) -> str | None:
    name = next(iter(_names(arguments)), "default")
    found = (files.data(each, "tasks", name, "cmds") for each in _TASKFILES)
    steps = [step for each in found if isinstance(each, list) for step in each]
    return "\n".join(map(_task_step, steps)) or None


def _task_step(step: Any) -> str:
    if isinstance(step, dict):
        return f"task {step['task']}" if "task" in step else str(step.get("cmd", ""))
    return str(step)


def package_script_name(files: ProjectFiles, arguments: list[str]) -> str | None:
    """Which script of package.json these arguments to npm, or the like, would run."""
    name = next((word for word in _names(arguments) if word not in ("run", "run-script")), None)
    return name if name in files.table("package.json", "scripts") else None


def _package_script(files: ProjectFiles, arguments: list[str]) -> str | None:
    name, scripts = package_script_name(files, arguments), files.table("package.json", "scripts")
    steps = with_pre_and_post(name) if name else ()
    return " && ".join(str(scripts[step]) for step in steps if step in scripts) or None


def tox_setting(files: ProjectFiles, key: str, environment: str = "") -> list[str]:
    """The lines of one setting, from tox.ini or pyproject.toml."""
    try:
        ini = read_ini(files.text("tox.ini"))
    except ValueError:
        return []
    for section in (f"testenv:{environment}", "testenv"):
        if (value := ini.get(section, {}).get(key)) is not None:
            return joined_lines(value)
    for table in (("env", environment), ("env_run_base",)):
        if isinstance(rows := files.data("pyproject.toml", "tool", "tox", *table, key), list):
            return [
                shlex.join(w for w in row if isinstance(w, str))
                if isinstance(row, list)
                else str(row)
                for row in rows
            ]
    return []


def _tox(files: ProjectFiles, arguments: list[str]) -> str | None:
    chosen = re.search(r"(?:^| )-e ?(\S+)", " ".join(arguments))
    listed = re.search(r"(?m)^env_?list *=(.*(\n[ \t].*)*)", files.text("tox.ini"))
    names = re.findall(r"[\w.-]+", found[1]) if (found := chosen or listed) else [""]
    lines = (line for name in names for line in tox_setting(files, "commands", name))
    script = "\n".join(dict.fromkeys(lines)).replace("{envpython}", "python")
    return re.sub(r"\{posargs:?([^}]*)\}", r"\1", script) or None


_READERS: dict[str, Callable[[ProjectFiles, list[str]], str | None]] = {
    "make": _make,
    "just": _just,
    "task": _task,
    "tox": _tox,
    **dict.fromkeys(PACKAGE_MANAGERS, _package_script),
}

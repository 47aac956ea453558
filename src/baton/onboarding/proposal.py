"""Choosing a set-up, a check and a report from what the project's own files say."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from baton.onboarding.ci_files import ci_commands
from baton.onboarding.project_files import ProjectFiles
from baton.onboarding.scripts import ShellCommand, commands_in, joined
from baton.onboarding.suites.cmake import cmake
from baton.onboarding.suites.node import node
from baton.onboarding.suites.own_task import own_task
from baton.onboarding.suites.python import python
from baton.onboarding.suites.suite import Clues, Suite, output_folder
from baton.onboarding.suites.toolchains import cargo, go, gradle, maven, ruby
from baton.onboarding.task_files import expanded

# The kinds in one row build the same code, so a project needs only one of them.
_KINDS = ((python,), (node,), (cargo,), (go,), (gradle, maven), (cmake,), (ruby,))
_NO_PROJECT = re.compile(r"\..*|docs?|examples?|samples?|tests?|vendor|third.party|external|deps")
# Options that change how results are shown, and not what is tested.
_DISPLAY = re.compile(
    r"-[vq]+|-r[a-zA-Z]|-j\d*|--?(verbose|quiet|color|cov|no-cov|tb|durations|junit|basetemp).*|--"
)

# Each command of CI's, and the commands that it comes down to.
_Expansions = dict[ShellCommand, list[ShellCommand]]


class LeftOut(Struct, frozen=True):
    """A command that CI runs and the proposal does not."""

    command: str
    file: str


class Proposal(Struct):
    """None means that nothing was found."""

    setup: str | None
    check: str | None
    test_report: str | None
    left_out: list[LeftOut]
    notes: list[str]
    setup_inputs: list[str] = []


def propose(root: Path) -> Proposal:
    files = ProjectFiles(root)
    ci = {command: expanded(files, command) for command in ci_commands(files)}
    chosen = _choose(files, ci)
    if any(suite.reports for suite in chosen):
        # With `test_report` set, pytest is no longer asked for a report of its own accord.
        for suite in (suite for suite in chosen if "-m pytest" in "".join(suite.check)):
            folder, make_folder = output_folder(files.within(suite.folder), "test-results")
            suite.check = [*make_folder, f"{suite.check[0]} --junitxml={folder}/pytest.xml"]
            suite.reports = [f"{folder}/pytest.xml"]
    reports = [joined(suite.folder, path) for suite in chosen for path in suite.reports]
    return Proposal(
        setup=_chained([(suite.folder, suite.setup) for suite in chosen]),
        check=_chained([(suite.folder, suite.check) for suite in chosen]),
        test_report=f"{{{','.join(reports)}}}" if reports[1:] else next(iter(reports), None),
        left_out=list({each.command: each for each in _left_out(files, ci, chosen)}.values()),
        notes=[note for suite in chosen for note in suite.notes],
        setup_inputs=_setup_inputs([suite for suite in chosen if suite.setup]),
    )


def _setup_inputs(suites: list[Suite]) -> list[str]:
    """Set-up is one command, so it can be skipped only if each of its parts can."""
    inputs = (joined(suite.folder, each) for suite in suites for each in suite.setup_inputs)
    return list(dict.fromkeys(inputs)) if all(suite.setup_inputs for suite in suites) else []


def _choose(files: ProjectFiles, ci: _Expansions) -> list[Suite]:
    """What CI runs comes first, then what the root has, and then what its folders have."""
    written = [command.text for command in ci if not command.folder]
    task = own_task(files, written)
    run = [command for commands in ci.values() for command in commands]
    if task and not run:
        # With no CI, the project's own task is the best sign of how its tests are run.
        run = expanded(files, ShellCommand(task, ""))
    at_root = list(_suites(files, run))
    # A folder of the same kind as the root is a part of the root's project.
    taken = {suite.runner for suite in at_root if suite.has_tests}
    folders = {path.partition("/")[0] for path in files.paths if "/" in path}
    below = [
        suite
        for folder in sorted(folders)
        if not _NO_PROJECT.fullmatch(folder)
        for suite in _suites(files.within(folder), run)
        if suite.has_tests and suite.runner not in taken
    ]
    setup, inputs = (at_root[0].setup, at_root[0].setup_inputs) if at_root else ([], [])
    tasks = (
        [Suite(setup, [task], "(?!)", setup_inputs=inputs, in_ci=task in written)] if task else []
    )
    return (
        [suite for suite in at_root + below if suite.in_ci]
        or [suite for suite in tasks if suite.in_ci]
        or [suite for suite in at_root if suite.has_tests]
        or tasks
        or below
        or at_root[:1]
    )


def _suites(files: ProjectFiles, run: list[ShellCommand]) -> Iterator[Suite]:
    clues = Clues(files, [command for command in run if _is_in(command, files.folder)])
    for kinds in _KINDS:
        suites = [suite for kind in kinds if (suite := kind(clues))]
        for suite in suites:
            suite.folder = files.folder
            suite.in_ci = suite.has_tests and bool(clues.ci_runs(suite.runner))
        yield from sorted(suites, key=lambda suite: not suite.in_ci)[:1]


def _is_in(command: ShellCommand, folder: str) -> bool:
    return not folder or f"{command.folder}/".startswith(f"{folder}/")


def _chained(parts: list[tuple[str, list[str]]]) -> str | None:
    scripts = [(folder, " && ".join(steps)) for folder, steps in parts if steps]
    inside = (f"(cd {shlex.quote(at)} && {text})" if at else text for at, text in scripts)
    return " && ".join(inside) or None


def _left_out(files: ProjectFiles, ci: _Expansions, chosen: list[Suite]) -> Iterator[LeftOut]:
    """A task of which the proposal runs a part is shown by its other parts."""
    ours = [
        inner
        for suite in chosen
        for command in commands_in("\n".join([*suite.setup, *suite.check]), "", suite.folder)
        for inner in (command, *expanded(files, command))
    ]
    texts = {command.bare for command in ours}
    words = {word for command in ours for word in command.words}

    def is_run(command: ShellCommand) -> bool:
        return command.bare in texts or any(
            _is_in(command, suite.folder)
            and (runner := re.match(suite.runner, command.bare))
            and all(
                word in words or _DISPLAY.fullmatch(word) or re.fullmatch(suite.implied, word)
                for word in command.words[len(runner[0].split()) :]
            )
            for suite in chosen
        )

    for command, inner in ci.items():
        checks = [each for each in inner if not each.is_chore]
        missed = [each for each in checks if not is_run(each)]
        for each in [command] if missed and missed == checks else missed:
            yield LeftOut(each.text, command.source)

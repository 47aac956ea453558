"""Following commands to the scripts and targets that they run."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, pairwise

from baton.formats.makefile import DEFAULT
from baton.formats.scripts import JUSTFILES, MAKEFILES, PACKAGE_MANAGERS, is_shell_script
from baton.guards import settings
from baton.guards.build_files import MakeSteps, package_steps
from baton.guards.places import is_named_as_test, is_test
from baton.guards.steps import Step, program_steps, shell_steps

_PACKAGE = "package.json"
# The files that each runner looks for, in its own order.
_RUNNERS = {
    **dict.fromkeys(("make", "gmake", "$(MAKE)", "${MAKE}"), MAKEFILES),
    "just": JUSTFILES,
    **dict.fromkeys((*PACKAGE_MANAGERS, "npm-run-all", "run-s", "run-p"), (_PACKAGE,)),
    "tox": ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"),
}
_FOLDER_OPTIONS = {"-C", "--directory", "--prefix", "--dir", "--cwd"}
_FILE_OPTIONS = {"-f", "--file", "--justfile"}
_WORKSPACE_OPTIONS = {"-r", "--recursive", "-w", "-ws", "--workspace", "--workspaces", "--filter"}
_SCRIPT_ALIASES = {"t": "test", "ci": "install", "i": "install"}

_SHELLS = re.compile(r"(ba|da|z|k)?sh|source")
_INTERPRETERS = re.compile(
    r"python[\d.]*|\$[({]?PYTHON[)}]?|node|tsx|ts-node|ruby|perl|php|run|exec|env|time|if|!|\d+"
)
_OWN_FOLDER = re.compile(r"""\$\(dirname [^)]*\)|`dirname [^`]*`|\$\{0%/\*\}""")
_TOOLING = re.compile(
    r"(^|/)(scripts?|tools?|\.?ci|hack)/|(?<![a-z])(run)?(tests?|check|lint|verify|validate|ci)"
    r"(?![a-z])[^/]*\Z"
)
_COMPARES_OUTPUT = re.compile(r"\$\( |`|\| (grep|diff|cmp)")
_CHECKERS = re.compile(
    r"pytest|unittest|nox|mypy|ruff|flake8|jest|vitest|mocha|eslint|tsc|go|cargo|ctest|bats"
    r"|shellcheck|mvnw?|gradlew?"
)


class Reach:
    """What some commands run. `read` gives the text of a path, or "" if there is none."""

    def __init__(self, commands: Iterable[str], read: Callable[[str], str]) -> None:
        self._read = read
        self._scripts: dict[str, Callable[[str], list[Step]]] = {}
        self._targets: dict[str, set[str]] = defaultdict(set)
        self._workspace_scripts: set[str] = set()
        # Paths where a new file would be used in place of the one that is used now.
        self.shadows: set[str] = set()
        # Scripts that may be the check or may be the product, as far as a reader can tell.
        self.ambiguous: set[str] = set()
        self.tox_words: set[str] = set()
        steps = [shell_steps(command) for command in commands]
        # What a command itself loads into its shell is a library that it tries, not its runner.
        self._loading = [s for s in chain(*steps) if s.words and s.words[0] in (".", "source")]
        for each in steps:
            self._follow(each, "")

    def reader(self, path: str) -> Callable[[str], list[Step]] | None:
        """How to find the steps that run in this file, if any do."""
        targets = self._targets.get(path, set())
        if posixpath.basename(path) == _PACKAGE:
            return lambda text: package_steps(text, targets | self._workspace_scripts)
        if targets:
            return lambda text: MakeSteps(text).steps(targets)
        return self._scripts.get(path)

    def _follow(self, steps: Iterable[Step], folder: str) -> None:
        folders = [folder]
        for step in steps:
            words = [word for word in step.words if not re.match(r"\w+=", word)]
            if words[:1] == ["cd"] and words[1:]:
                folders = [_join(folders[0], words[1]), folder, ""]
            for index, word in enumerate(words):
                if files := _RUNNERS.get(posixpath.basename(word)):
                    for each in dict.fromkeys(folders):
                        self._enter_runner(files, words[index + 1 :], each)
            operands = ["", *(word for word in words if not word.startswith("-"))]
            for before, word in pairwise(operands):
                program = posixpath.basename(before)
                by_shell = bool(_SHELLS.fullmatch(program)) or operands[1] == before == "."
                direct = word.startswith("./") or ("/" in word and before in ("", "||", "|"))
                if by_shell or direct or _INTERPRETERS.fullmatch(program):
                    for each in dict.fromkeys(folders):
                        self._enter_script(word, each, step, by_shell)

    def _enter_script(self, word: str, folder: str, caller: Step, by_shell: bool) -> None:
        path = _join(folder, word)
        if not path or path in self._scripts or path in self.ambiguous:
            return
        text = self._read(path)
        is_shell = by_shell or is_shell_script(path, text)
        if is_test(path):
            # A test is guarded as a test, and what it runs is the product.
            is_runner = re.match(r"run|tests?\.", posixpath.basename(path))
            if not is_shell or (is_named_as_test(path) and not is_runner):
                return
        elif path.startswith(("src/", "lib/")):
            return
        elif not _TOOLING.search(path):
            is_tried = caller in self._loading or _COMPARES_OUTPUT.search(caller.text)
            if not is_shell or is_tried or path.startswith("bin/"):
                return
            arguments = " ".join(caller.words[caller.words.index(word) + 1 :])
            if not _TOOLING.search(arguments) and not _runs_checks(text):
                if not text or re.match(r"(?!2>|> ?/dev/null)[-\w<>]", arguments):
                    return
                self.ambiguous.add(path)
        read = shell_steps if is_shell else program_steps
        if path not in self.ambiguous:
            self._scripts[path] = read
        here = posixpath.dirname(path)
        text = _OWN_FOLDER.sub(lambda _: f"$ROOT/{here}", text)
        for each in dict.fromkeys((folder, here) if "$" in text else (folder,)):
            self._follow(read(text), each)

    def _enter_runner(self, files: Sequence[str], arguments: list[str], folder: str) -> None:
        names = set()
        for before, word in pairwise(["", *arguments]):
            if word in ("&&", "||", "|", "--"):
                break
            if before in _FOLDER_OPTIONS:
                folder = _join(folder, word)
            elif before in _FILE_OPTIONS and _PACKAGE not in files:
                files = (word,)
            elif not re.match(r"[-\d>]|\$", word):
                names.add(word)
        paths = [_join(folder, name) for name in files]
        if "tox.ini" in files:
            self._enter_tox(paths, names, folder)
        elif _PACKAGE in files:
            names = {_SCRIPT_ALIASES.get(name, name) for name in names}
            if _WORKSPACE_OPTIONS.intersection(word.partition("=")[0] for word in arguments):
                self._workspace_scripts |= names
            if names := names - self._targets[paths[0]]:
                self._targets[paths[0]] |= names
                with suppress(ValueError, RecursionError):
                    self._follow(package_steps(self._read(paths[0]), names), folder)
        else:
            used = next((path for path in paths if self._read(path)), paths[-1])
            self.shadows.update(paths[: paths.index(used)] if self._read(used) else ())
            self._enter_makefile(used, names or {DEFAULT}, folder)

    def _enter_makefile(self, path: str, targets: set[str], folder: str) -> None:
        if targets <= self._targets[path]:
            return
        self._targets[path] |= targets
        makefile = MakeSteps(self._read(path))
        for include in makefile.includes:
            self._enter_makefile(_join(folder, include), makefile.reached(targets), folder)
        for step in makefile.steps(targets):
            if step.words[0] not in ("needs", "builds") and step.words[0] not in makefile.variables:
                self._follow(shell_steps(makefile.expand(step.text).lstrip("-")), folder)

    def _enter_tox(self, paths: list[str], names: set[str], folder: str) -> None:
        if not {"tox", *names} <= self.tox_words:
            self.tox_words |= {"tox", *names}
            for path in paths:
                with suppress(ValueError, RecursionError):
                    self._follow(settings.steps(path, self._read(path), self.tox_words), folder)


def _runs_checks(script: str) -> bool:
    """Whether it names a test runner, a linter, a test or another script that checks."""
    words = {word for step in shell_steps(script) for word in step.words}
    programs = set(map(posixpath.basename, words))
    paths = (word for word in words if "/" in word or "." in word)
    return any(name in _RUNNERS or _CHECKERS.fullmatch(name) for name in programs) or any(
        is_test(path) or _TOOLING.search(path) for path in paths
    )


def _join(folder: str, word: str) -> str:
    """The path in the repository that a word stands for, or "" if it is outside."""
    # A variable at the start of a path nearly always holds the project's folder, or the script's.
    word = re.sub(r"^(\$[({]?\w+[)}]?|\{\w+\})/+", "", word)
    path = posixpath.normpath(posixpath.join(folder, word))
    return "" if path.startswith("/") or path.split("/")[0] in (".", "..") else path

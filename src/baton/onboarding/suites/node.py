"""JavaScript and TypeScript: the `test` script of package.json, made to write a report."""

import re
import shutil

from baton.formats.scripts import PACKAGE_MANAGERS
from baton.onboarding.scripts import ShellCommand
from baton.onboarding.suites.suite import Clues, Suite
from baton.onboarding.task_files import expanded, package_script_name, task_script

# By lock file: the package manager, how it installs without touching that file, and how it runs
# a program that it has installed.
_NPM = ("npm", "npm install --no-save --no-audit --no-fund", "npx --no --")
_MANAGERS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile", "pnpm exec"),
    ".yarnrc.yml": ("yarn", "yarn install --immutable", "yarn"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile", "yarn"),
    "bun.lock": ("bun", "bun install --frozen-lockfile", "bunx"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile", "bunx"),
}
_MANAGER = f"({'|'.join(PACKAGE_MANAGERS)}) "
_RUNNER = rf"({_MANAGER}(run )?)?(vitest|jest|mocha|ava|tap|(node -|bun )-?test)\b|{_MANAGER}test$"
# Options and programs that change tracked files, or never end.
_UNFIT_OPTION = re.compile(
    r" (--fix|--apply|-u|--update\w*|--update-\S+|--watch(All)?(=true)?)(?=\s|$)"
    r"|(?<=vitest) (watch|dev)\b"
)
_UNFIT = re.compile(rf"{_UNFIT_OPTION.pattern}| --write\b|prettier.* -w\b")
_HARMLESS = re.compile(
    r"(npx )?(husky( install)?|simple-git-hooks|lefthook install|only-allow \w+)"
)
_INPUTS = (
    "**/{package.json,.npmrc,.yarnrc.yml,pnpm-workspace.yaml}",
    "**/{package-lock.json,pnpm-lock.yaml,yarn.lock,bun.lock,bun.lockb}",
    "patches/",
)
# Nothing in node_modules is ever committed.
_REPORTS = "node_modules/.cache/junit"


def node(clues: Clues) -> Suite | None:
    if "package.json" not in clues.files:
        return None
    package = _Package(clues)
    script = str(clues.files.data("package.json", "scripts", "test") or "echo")
    if script.startswith("echo"):
        known = [name for name in ("vitest", "jest") if name in package.dependencies]
        check = package.step(known[0]) if known else []
    else:
        check = package.script("test")
    suite = Suite([package.install], check, _RUNNER, bool(check), implied="run|--ci")
    if not _builds_on_install(clues):
        suite.setup_inputs = list(_INPUTS)
    if package.reports:
        suite.reports = [f"{_REPORTS}/*.xml"]
    elif "jest" in package.dependencies and "jest-junit" not in package.dependencies:
        suite.notes = ["For a result for each test, add jest-junit and run `baton init` again."]
    return suite


def _builds_on_install(clues: Clues) -> bool:
    """Whether installing runs a script of the project's, other than one that sets up git hooks."""
    scripts = (
        clues.files.data(manifest, "scripts", name)
        for manifest in clues.files.matching(r"(.*/)?package\.json")
        for name in ("preinstall", "install", "postinstall", "prepare", "prepublish")
    )
    is_native = clues.files.matching(r"(.*/)?binding\.gyp")
    return bool(is_native) or any(each and not _HARMLESS.fullmatch(str(each)) for each in scripts)


class _Package:
    """Turns scripts into commands that write reports and leave tracked files alone."""

    def __init__(self, clues: Clues) -> None:
        self._files = files = clues.files
        self._manager, self.install, self._exec = next(
            (row for lock, row in _MANAGERS.items() if lock in files), _NPM
        )
        self.dependencies = {
            *files.table("package.json", "dependencies"),
            *files.table("package.json", "devDependencies"),
        }
        self.reports = 0
        self._visited: set[str] = set()

    def script(self, name: str) -> list[str]:
        """The script is run by its name where that will do, and otherwise step by step."""
        if name in self._visited:
            return []
        self._visited.add(name)
        run = f"{self._manager} run {name}"
        if name == "test" and self._manager != "bun":  # `bun test` is a test runner of its own
            run = f"{self._manager} test"
        inner = [each.text for each in expanded(self._files, self._command(run))]
        steps = [step.strip() for step in (task_script(self._files, run.split()) or "").split("&&")]
        reporting = [text for text in inner if self._reporter(text)]
        if not any(map(_UNFIT.search, inner)):
            if not reporting:
                return [run]
            # Arguments go to the end of the script, and not to one that runs after it.
            followed = self._files.data("package.json", "scripts", f"post{name}")
            if reporting == steps[-1:] and not followed:
                separator = " --" if self._manager == "npm" else ""
                return [self._reporting(reporting[0], run + separator)]
        return [command for step in steps for command in self.step(step)]

    def step(self, text: str) -> list[str]:
        by_manager = re.match(_MANAGER, text)
        if by_manager and (name := package_script_name(self._files, text.split()[1:])):
            return self.script(name)
        if _UNFIT.search(text := _UNFIT_OPTION.sub("", text)):
            return []
        variables, program, rest = re.findall(r"^((?:\w+=\S* )*)(\S*)(.*)", text, re.DOTALL)[0]
        if not by_manager and (program in self.dependencies or not shutil.which(program)):
            command = f"{variables}{self._exec} {program}{rest}"
        else:
            command = text
        return [self._reporting(text, command) if self._reporter(text) else command]

    def _command(self, text: str) -> ShellCommand:
        return ShellCommand(text, "package.json")

    def _reporter(self, text: str) -> str | None:
        """The runner that this command is, if it can be told to write a report."""
        found = re.fullmatch(rf"({_MANAGER})?(vitest|jest)( [^;|&<>]*)?", self._command(text).bare)
        if not found or re.search("--reporter|--outputFile| -- ", text):
            return None
        needed = {"vitest": "vitest", "jest": "jest-junit"}[found[3]]
        return found[3] if needed in self.dependencies else None

    def _reporting(self, step: str, command: str) -> str:
        self.reports += 1
        file = f"{_REPORTS}/{self.reports}.xml"
        if self._reporter(step) == "vitest":
            return f"{command} --reporter=default --reporter=junit --outputFile.junit={file}"
        variables = f"JEST_JUNIT_OUTPUT_FILE={file} JEST_JUNIT_CLASSNAME='{{filepath}}'"
        return f"{variables} {command} --reporters=default --reporters=jest-junit"

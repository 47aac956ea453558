"""What each kind of test suite is told, and what it answers."""

import re
from dataclasses import dataclass, field

from baton.onboarding.project_files import ProjectFiles
from baton.onboarding.scripts import ShellCommand


@dataclass
class Clues:
    """One folder's files, and what CI runs in or below it, with tasks expanded."""

    files: ProjectFiles
    ci: list[ShellCommand]

    def ci_runs(self, pattern: str) -> list[ShellCommand]:
        return [command for command in self.ci if re.match(pattern, command.bare)]


@dataclass
class Suite:
    # Commands that are joined with &&.
    setup: list[str]
    check: list[str]
    # A pattern for the commands with which CI would run these same tests.
    runner: str
    has_tests: bool = True
    reports: list[str] = field(default_factory=list)
    # Words that such a command may have, beyond those of the check, and still test nothing more.
    implied: str = "(?!)"
    notes: list[str] = field(default_factory=list)
    # The files that decide what `setup` does. Empty if it may build from any of the project's.
    setup_inputs: list[str] = field(default_factory=list)
    # Where in the repository its commands run, and whether CI runs it too.
    folder: str = ""
    in_ci: bool = False


def output_folder(files: ProjectFiles, name: str) -> tuple[str, list[str]]:
    """A folder that git ignores, and the commands that make it. Agents run the check too, and
    whatever it leaves anywhere else would be committed."""
    folder = f"baton-{name}" if files.matching(f"{name}(/.*)?") else name
    hide = [] if files.ignores(f"{folder}/") else [f"echo '*' > {folder}/.gitignore"]
    return folder, [f"mkdir -p {folder}", *hide]

"""The project's own `make test` or script, for tests of no kind that Baton knows."""

import re

from baton.onboarding.project_files import ProjectFiles
from baton.onboarding.scripts import ShellCommand
from baton.onboarding.task_files import expanded, task_script

_USUAL = [f"{program} {name}" for program in ("make", "just", "task") for name in ("test", "check")]
_SCRIPTS = r"(scripts?/)?(run[-_]?)?tests?(\.sh)?"
_REWRITES = re.compile(
    r"(black|isort|ruff format|cargo fmt|go fmt)\b(?!.*--(check|diff))"
    r"|gofmt.* -w|clang-format.* -i|.* --(fix|write)\b"
)


def own_task(files: ProjectFiles, ci: list[str]) -> str | None:
    """The likeliest that formats no files. `ci` has CI's commands as they are written."""
    in_ci = [text for text in ci if re.search(r"test|\bcheck$", text) and "$" not in text]
    in_ci.sort(key=lambda text: "test" not in text)
    for command in [*in_ci, *_USUAL, *(f"./{path}" for path in files.matching(_SCRIPTS))]:
        steps = expanded(files, ShellCommand(command, ""))
        if task_script(files, command.split()) and not any(_REWRITES.match(s.bare) for s in steps):
            return command
    return None

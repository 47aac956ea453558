"""The project's own `make test` or script, for tests of no kind that Baton knows."""

import re

from baton.onboarding.project_files import ProjectFiles
from baton.onboarding.suites.suite import Suite
from baton.onboarding.task_files import task_script

_USUAL = [f"{program} {name}" for program in ("make", "just", "task") for name in ("test", "check")]
_SCRIPTS = r"(scripts?/)?(run[-_]?)?tests?(\.sh)?"


def own_task(files: ProjectFiles, ci: list[str], setup: list[str]) -> list[Suite]:
    """The likeliest, if there is one. `ci` has CI's commands as they are written."""
    in_ci = [text for text in ci if re.search(r"test|\bcheck$", text) and "$" not in text]
    in_ci.sort(key=lambda text: "test" not in text)
    for command in [*in_ci, *_USUAL, *(f"./{path}" for path in files.matching(_SCRIPTS))]:
        if task_script(files, command.split()):
            return [Suite(setup, [command], runner="(?!)", in_ci=command in in_ci)]
    return []

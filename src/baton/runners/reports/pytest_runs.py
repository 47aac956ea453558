"""Reports from pytest with no setting.

A small plugin is offered on PYTHONPATH, where pytest finds it as it finds any installed one. Unlike
`--junitxml` in PYTEST_ADDOPTS, that gives each pytest run a file of its own, takes no option away
from the user, and cannot break a check that it does not reach.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from baton.git.clone import remove
from baton.model.jobs import TestReport
from baton.runners import python_startup
from baton.runners.reports.files import read_reports

_MODULE = "baton_pytest_plugin"
# Commands that start pytest on this machine with the variables that they were given. A planner
# writes these commands, so the repeats are bounded.
_PLAIN_PYTEST = re.compile(
    r"""(^|&&|[;(\n]) [\ \t]*+
    (( \w+=("[^"]*+"|'[^']*+'|\S)*+ | env | exec | nice | time | timeout\ +\S+ | xvfb-run(\ +-a)?
     | (\S*/)?(uv|poetry|pdm|pipenv)\ +run(\ +-\S+(\ +[^-\s]\S*)??)* )\ +){0,10}
    (?<!--with\ ) (\S*/)?
    ( py\.?test | (python[\d.]*(\ +-[bBu]|\ +-[WX]\ *\S+)*|coverage\ +run)\ +-m\ *pytest )
    (?=$|[\s;&|)])""",
    re.VERBOSE,
)
_OWN_PYTHONPATH = re.compile(r"\bPYTHONPATH=(?=(\S?))")


def runs_pytest(command: str) -> bool:
    """Whether the command is sure to give a report, so that a missing one is a fault."""
    shuts_plugins_out = re.search(r"disable.plugin.autoload", command, re.IGNORECASE)
    return bool(_PLAIN_PYTEST.search(command[:4000])) and not shuts_plugins_out


class PytestRuns:
    """The reports of the pytest runs in one command. They are kept beside the checkout."""

    def __init__(self, checkout: Path, folder: Path, command: str) -> None:
        self._checkout, self._plugin = checkout, folder.resolve()
        self.reports = self._plugin / "reports"
        self._promised = runs_pytest(command)
        # `PYTHONPATH=src pytest` would hide the plugin.
        self.command = _OWN_PYTHONPATH.sub(_keep_plugin, command) if self._promised else command

    def offer_plugin(self, pythonpath: str | None) -> dict[str, str]:
        """Returns the variables that the command needs."""
        remove(self._plugin)
        self.reports.mkdir(parents=True)
        shutil.copyfile(Path(__file__).with_name("plugin.py"), self._plugin / f"{_MODULE}.py")
        about = self._plugin / f"{_MODULE}-1.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_MODULE}\nVersion: 1\n")
        (about / "entry_points.txt").write_text(f"[pytest11]\n{_MODULE} = {_MODULE}\n")
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, [pythonpath, str(self._plugin)])),
            "BATON_PYTEST_PLUGIN": str(self._plugin),
            "BATON_PYTEST_CHECKOUT": str(self._checkout),
        }

    def collect(self) -> TestReport | None:
        if files := sorted(self.reports.iterdir()):
            return read_reports(dict.fromkeys(files, "The report of a pytest run"), self._checkout)
        if not self._promised:
            return None
        return TestReport(
            problem="The test report is missing: the check ended before pytest had started, or "
            "pytest loads no plugins and needs `--junitxml` and `test_report` in baton.toml."
        )


def _keep_plugin(assignment: re.Match[str]) -> str:
    kept = f'{shlex.quote(python_startup.FOLDER)}{os.pathsep}"$BATON_PYTEST_PLUGIN"'
    return f"PYTHONPATH={kept}{os.pathsep if assignment[1] else ''}"

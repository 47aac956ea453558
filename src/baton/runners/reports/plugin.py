"""The pytest plugin that writes a JUnit report for Baton.

It is copied out and runs in the project's own Python, so it uses nothing of Baton's, and nothing
that an old Python or pytest lacks.
"""

from __future__ import annotations

import os
import re
import tempfile
from html import escape
from pathlib import Path
from typing import Any

_CHECKOUT = "BATON_PYTEST_CHECKOUT"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def pytest_configure(config: Any) -> None:
    # The variable is hidden while the tests run, so a pytest that they start reports nothing.
    checkout = os.environ.pop(_CHECKOUT, None)
    if checkout:
        config.pluginmanager.register(_Recorder(config, checkout))
    if checkout or _CHECKOUT in getattr(config, "workerinput", ()):
        # One failure must not hide the results of other tests. The run fails all the same.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True


class _Recorder:
    """Writes as the tests end, so a run that dies leaves a report that is plainly truncated."""

    def __init__(self, config: Any, checkout: str) -> None:
        self._checkout = checkout
        self._root = Path(str(config.rootdir)).resolve()
        self._process = os.getpid()
        self._file, _ = tempfile.mkstemp(".xml", dir=Path(__file__).with_name("reports"))
        self._write("<testsuite>\n")
        if config.pluginmanager.hasplugin("xdist"):
            config.pluginmanager.register(_WorkerMarker())

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed or report.skipped or (report.passed and report.when == "call"):
            self._record(report)

    def pytest_unconfigure(self) -> None:
        self._write("</testsuite>\n")
        os.close(self._file)
        os.environ[_CHECKOUT] = self._checkout

    def _record(self, report: Any) -> None:
        # Two runs in different folders may have tests of the same name.
        file, separator, rest = report.nodeid.partition("::")
        file = os.path.relpath(self._root / file, Path(self._checkout).resolve())
        detail = "<skipped/>" if report.skipped else ""
        if report.failed:
            detail = f"<failure>{escape(_cause(report.longrepr)[:500])}</failure>"
        self._write(f'<testcase name="{escape(file + separator + rest)}">{detail}</testcase>\n')

    def _write(self, text: str) -> None:
        # A test may fork, and its child go on through pytest's hooks.
        if os.getpid() == self._process:
            os.write(self._file, _NOT_IN_XML.sub("?", text).encode())


def _cause(failure: Any) -> str:
    if getattr(failure, "reprcrash", None):
        return str(failure.reprcrash.message)
    # A file that cannot be collected has only a traceback, whose error lines start with "E".
    errors = re.findall(r"(?m)^E +(\S.*)", str(failure))
    return str(errors[-1] if errors else failure)


class _WorkerMarker:
    def pytest_configure_node(self, node: Any) -> None:
        """Tells each pytest-xdist worker that it is part of a recorded run."""
        node.workerinput[_CHECKOUT] = True

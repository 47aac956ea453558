"""Baton: one goal in, one checked git branch out.

from baton import Project

run = Project(".").kickoff("Add CSV export to the reports page")
report = run.wait()
print(report.status, report.branch)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baton.api.project import Project
    from baton.api.run import Run
    from baton.errors import BatonError, InvalidFileError
    from baton.views.report import LineReport, QuestionReport, Report, TaskReport

__all__ = [
    "BatonError",
    "InvalidFileError",
    "LineReport",
    "Project",
    "QuestionReport",
    "Report",
    "Run",
    "TaskReport",
]


def __getattr__(name: str) -> object:
    """Import on first use, so that a command or a supervisor loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'baton' has no attribute {name!r}")
    module = {"Project": "api.project", "Run": "api.run"}.get(name)
    module = module or ("errors" if name.endswith("Error") else "views.report")
    return getattr(import_module(f"baton.{module}"), name)

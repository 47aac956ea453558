"""Baton: one goal in, one checked git branch out.

from baton import Project

run = Project(".").kickoff("Add CSV export to the reports page")
report = run.wait()
print(report.status, report.branch)
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baton.api.project import Project
    from baton.api.run import Run
    from baton.errors import BatonError, InvalidFileError
    from baton.model.feedback import Feedback
    from baton.model.goal import Goal
    from baton.store.goals import QueuedGoal
    from baton.views.report import LineReport, QuestionReport, Report, TaskReport
    from baton.views.review import Review

__all__ = [
    "BatonError",
    "Feedback",
    "Goal",
    "InvalidFileError",
    "LineReport",
    "Project",
    "QuestionReport",
    "QueuedGoal",
    "Report",
    "Review",
    "Run",
    "TaskReport",
]


def __getattr__(name: str) -> object:
    """Import on first use, so that a command or a supervisor loads only what it needs."""
    module: object
    match name:
        case "Project":
            from baton.api import project as module
        case "Run":
            from baton.api import run as module
        case "Feedback":
            from baton.model import feedback as module
        case "Goal":
            from baton.model import goal as module
        case "QueuedGoal":
            from baton.store import goals as module
        case "BatonError" | "InvalidFileError":
            from baton import errors as module
        case "LineReport" | "QuestionReport" | "Report" | "TaskReport":
            from baton.views import report as module
        case "Review":
            from baton.views import review as module
        case _:
            raise AttributeError(f"module 'baton' has no attribute {name!r}")
    return getattr(module, name)

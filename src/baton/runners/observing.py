"""Running one of a check job's commands, and seeing what it did to the tests and the files."""

import os

from msgspec.structs import replace

from baton.git.command import printable
from baton.git.differences import changed_since, differences
from baton.model.jobs import CheckJob, CommandRun
from baton.runners.job_context import JobContext
from baton.runners.reports.files import NamedReports
from baton.runners.reports.pytest_runs import PytestRuns


def observe(context: JobContext, job: CheckJob, command: str) -> CommandRun:
    before, reports = differences(context.checkout), set()
    variables = job.check_variables or job.variables
    if command != job.check:
        run = context.shell(command)
    elif job.test_report:
        named = NamedReports(context.checkout.work, job.test_report)
        named.clear()
        run = context.shell(command, variables=variables)
        run.tests, reports = named.collect(), named.paths
    else:
        run = _with_pytest_reports(context, command, variables)
    run.rewritten = sorted(map(printable, changed_since(context.checkout, before) - reports))
    return run


def _with_pytest_reports(
    context: JobContext, command: str, variables: dict[str, str]
) -> CommandRun:
    runs = PytestRuns(context.checkout.work, context.checkout.folder / "pytest", command)
    offer = runs.offer_plugin(os.environ.get("PYTHONPATH"))
    run = context.shell(runs.command, variables=variables | offer, writable=[runs.reports])
    return replace(run, command=command, tests=runs.collect())

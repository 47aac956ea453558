"""A check job: commands and measurements on a commit, in a checkout that no agent has touched."""

from baton.git.checkout import Checkout
from baton.model.jobs import CheckJob, CheckResult, CommandRun
from baton.model.plan import Measurement
from baton.runners.job_context import TIMED_OUT, JobContext, StoppedError
from baton.runners.observing import observe
from baton.runners.preparation import prepare
from baton.runners.trash import Trash

_MEASUREMENT_SECONDS = 300


def run(context: JobContext, job: CheckJob) -> CheckResult:
    try:
        return _run(context, job)
    except StoppedError:
        return CheckResult(lost=True)


def _run(context: JobContext, job: CheckJob) -> CheckResult:
    result = CheckResult(setup_failure=_prepare(context, job))
    if result.setup_failure:
        return result
    for command in job.commands:
        result.runs.append(observe(context, job, command))
        if result.runs[-1].code and not job.exhaustive:
            return result
    for measurement in job.measurements:
        _measure(context, measurement, result)
    return result


def _prepare(context: JobContext, job: CheckJob) -> CommandRun | None:
    if job.fresh:
        context.checkout = _emptied(context.checkout)
    return prepare(context, "check")


def _emptied(checkout: Checkout) -> Checkout:
    """Removes its files and all that Baton noted about them, but not the lock that we hold."""
    checkout.layer.unlink(missing_ok=True)
    Trash(checkout.folder.parent).delete([p for p in checkout.folder.iterdir() if p.name != "lock"])
    return Checkout(checkout.repo, checkout.folder)


def _measure(context: JobContext, measurement: Measurement, result: CheckResult) -> None:
    from baton.runners.measure import SearchError, measured_value

    stdout = context.folder.path / "measured"
    code = context.shell(measurement.command, timeout=_MEASUREMENT_SECONDS, stdout=stdout).code
    result.values[measurement.name] = None
    # Any other code is fine: grep exits 1 for a true count of none.
    if code not in (TIMED_OUT, 126, 127):
        try:
            result.values[measurement.name] = measured_value(measurement.parser, stdout)
        except SearchError as error:
            result.unmeasured[measurement.name] = str(error)

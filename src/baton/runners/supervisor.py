"""The detached process that sees one job through, whatever becomes of the engine."""

import fcntl
import os
import signal
import traceback
from contextlib import suppress

from baton.git.command import GitKilledError
from baton.git.repository import Repository
from baton.model.jobs import CheckJob, CheckResult, Crash, Result, Site
from baton.runners import checks, masking, process, turn
from baton.runners.folder import JobFolder, disk_is_full
from baton.runners.job_context import JobContext

# Baton shows no raw log, so the result does not wait for one of this size to be masked.
_HUGE_LOG = 50 << 20


def supervise(site: Site, repo: Repository, job_id: str) -> None:
    """Run the job, or salvage it if it was started before. The caller holds the job's lock."""
    # As the current directory, the folder can still be written if the repository is moved.
    os.chdir(JobFolder(site.jobs, job_id).path)
    folder = JobFolder(os.curdir, "")
    try:
        result = _carry_out(site, repo, folder)
        logs = [log for log in folder.path.glob("*.log") if 0 < log.stat().st_size < _HUGE_LOG]
        for printed in (folder.reply, *logs):
            masking.mask_file(printed)
        folder.write("result", masking.masked(result))
    except Exception:
        # When there is no result, this engine or the next has the job salvaged.
        with suppress(OSError):
            (folder.path / "supervisor.log").write_text(traceback.format_exc())


def _carry_out(site: Site, repo: Repository, folder: JobFolder) -> Result:
    job = folder.job()
    assert job
    try:
        folder.started.touch(exist_ok=False)
        lost = False
    except FileExistsError:
        process.end_marked(job.id)
        lost = True
    os.environ["BATON_ATTEMPT"] = job.id
    process.adopt_orphans()
    stop = folder.listen()
    signal.signal(signal.SIGTERM, lambda *_: os.write(stop, b"!"))

    context = JobContext(site, repo, job, folder, stop)
    context.checkout.folder.mkdir(parents=True, exist_ok=True)
    with (context.checkout.folder / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            agents = [] if isinstance(job, CheckJob) else [job.agent]
            masking.remember_secrets(repo.worktree, job.copy, agents)
            masking.exempt_names(job, repo.worktree)
            if isinstance(job, CheckJob):
                return CheckResult(lost=True) if lost else checks.run(context, job)
            return turn.salvage(context, job) if lost else turn.run(context, job)
        except Exception as error:
            if repo.has_moved() or disk_is_full(error) or isinstance(error, GitKilledError):
                raise
            (folder.path / "supervisor.log").write_text(traceback.format_exc())
            return Crash(str(error))

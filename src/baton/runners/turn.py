"""A turn job: prepare the checkout, run the agent, and commit whatever it leaves."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from baton.agents import registry
from baton.git import refs
from baton.git.clone import remove
from baton.git.command import printable
from baton.model.agent import Failure, Outcome, Request
from baton.model.jobs import TurnJob, TurnResult
from baton.runners.bench import Bench, StoppedError
from baton.runners.committing import commit_work
from baton.runners.conversation import converse
from baton.runners.environment import agent_environment

_WORKSPACE_BYTES = 17 << 20
_PROGRESS = msgspec.json.Decoder(TurnResult)
_LOST = Failure(
    "unknown", "the attempt was lost: its supervisor was killed, or the machine stopped"
)


def run(bench: Bench, job: TurnJob) -> TurnResult:
    result = TurnResult(outcome=Outcome(failure=_LOST))
    try:
        setup_failure = bench.prepare(job.branch)
    except StoppedError:
        return TurnResult(outcome=Outcome(failure=Failure("unknown", "stopped")))
    if job.setup or (bench.checkout.work / ".gitattributes").exists():
        bench.checkout.note_disturbed()
    _write_workspace(bench, job)
    prompt = job.followup if job.session else job.prompt
    if setup_failure:
        prompt += f"\n\n{job.setup_warning}\n\n{setup_failure.output}\n"
    bench.folder.prompt.write_text(prompt, encoding="utf-8")

    # From here on the checkout holds work, and each stage is noted so that none is lost.
    bench.folder.write("progress", result)
    result.outcome = _converse(bench, job)
    bench.folder.write("progress", result)
    return _finish(bench, job, result)


def salvage(bench: Bench, job: TurnJob) -> TurnResult:
    """Finish the job of a supervisor that died, without starting its agent again.

    An agent that works elsewhere has not died with it, and is listened to again.
    """
    result = bench.folder.read("progress", _PROGRESS)
    if result is None:
        return TurnResult(outcome=Outcome(failure=_LOST))
    reattaches = registry.driver_class(job.agent.kind).reattaches
    if reattaches and result.outcome.failure == _LOST and not bench.folder.stopped:
        result.outcome = _converse(bench, job)
        bench.folder.write("progress", result)
    if result.commit is None and bench.checkout.work.exists():
        bench.checkout.unstage(job.commit)
    return _finish(bench, job, result)


def _write_workspace(bench: Bench, job: TurnJob) -> None:
    workspace = bench.checkout.work / job.workspace
    # A commit could have put a link here, to have Baton write through it.
    for folder in (workspace.parent, workspace):
        if folder.is_symlink() or (folder is workspace and job.files):
            remove(folder)
    for name, content in job.files.items():
        # Two tasks may have left a file and a folder of one name.
        with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_bytes(content)


def _converse(bench: Bench, job: TurnJob) -> Outcome:
    scratch = bench.checkout.folder / "scratch"
    remove(scratch)
    scratch.mkdir()
    shared = [scratch, *([Path(bench.site.mailbox)] if bench.site.mailbox else [])]
    stores = bench.package_stores() if job.sandbox and not bench.confined else []
    request = Request(
        attempt=job.id,
        agent=job.agent,
        checkout=str(bench.checkout.work),
        scratch=str(scratch),
        model=job.model,
        session=job.session,
        budget_usd=job.budget_usd,
        timeout=job.timeout,
        sandbox="outer" if bench.confined else "own" if job.sandbox else "off",
        writable=[str(each) for each in (*bench.writable, *shared, *stores)],
    )
    env = agent_environment(os.environ) | bench.variables
    if job.plan_file:
        env["BATON_PLAN"] = str(bench.checkout.work / job.workspace / job.plan_file)
    return converse(
        request,
        prompt=bench.folder.prompt,
        folder=bench.folder.path,
        env=env,
        confine=lambda argv, state: bench.confine(argv, [*state, *shared]),
        silence=job.silence,
        stop=bench.stop,
    )


def _finish(bench: Bench, job: TurnJob, result: TurnResult) -> TurnResult:
    leased = registry.driver_class(job.agent.kind).leased
    result.files = _read_workspace(bench.checkout.work.resolve() / job.workspace, job)
    if job.commit_message is not None:
        if result.commit is None:
            commit_work(bench, job, job.commit_message, result)
            if leased:
                bench.folder.write("progress", result)
        if result.commit:
            git, private = bench.checkout.repo.git, bench.site.private_refs
            refs.save_work(git, job.branch, result.commit, private=private, parent=job.commit)
    if leased and result.outcome.failure:
        # Whoever claimed it cannot be stopped, and must not write into the next task's work.
        remove(bench.checkout.work)
    return result


def _read_workspace(workspace: Path, job: TurnJob) -> dict[str, bytes]:
    """The plan, and the notes that the agent wrote for others. Links are not followed."""
    files, room = {}, _WORKSPACE_BYTES
    for path in sorted(workspace.rglob("*"), key=lambda each: each.name != job.plan_file):
        name = printable(str(path.relative_to(workspace)))
        if path.is_file() and path.resolve() == path and path.stat().st_size <= room:
            content = path.read_bytes()
            if content != job.files.get(name) or name == job.plan_file:
                files[name] = content
                room -= len(content)
    return files

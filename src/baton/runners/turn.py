"""A turn job: prepare the checkout, run the agent, and commit whatever it leaves."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from baton.agents import registry
from baton.git.clone import remove
from baton.git.command import GitError, printable
from baton.model.agent import Failure, Outcome, Request
from baton.model.jobs import TurnJob, TurnResult
from baton.runners import agent_access, masking, python_startup
from baton.runners.committing import commit_work, save
from baton.runners.conversation import converse
from baton.runners.environment import agent_environment
from baton.runners.job_context import JobContext, StoppedError
from baton.runners.preparation import prepare
from baton.runners.setup_stamp import SetupStamp

_WORKSPACE_BYTES = 17 << 20
_PROGRESS = msgspec.json.Decoder(TurnResult)
_LOST = Failure(
    "unknown", "the attempt was lost: its supervisor was killed, or the machine stopped"
)
_DESTROYED = Failure("unknown", "the attempt was lost: its checkout was deleted during the turn")


def run(context: JobContext, job: TurnJob) -> TurnResult:
    result = TurnResult(outcome=Outcome(failure=_LOST))
    try:
        setup_failure = prepare(context, job.branch)
    except StoppedError:
        return TurnResult(outcome=Outcome(failure=Failure("unknown", "stopped")))
    if context.checkout.repo.has_moved():
        raise GitError("the repository was moved during set-up")
    if job.setup or (context.checkout.work / ".gitattributes").exists():
        context.checkout.note_disturbed()
    _write_workspace(context, job)
    prompt = job.followup if job.session else job.prompt
    if setup_failure:
        prompt += f"\n\n{job.setup_warning}\n\n{setup_failure.output}\n"
    context.folder.prompt.write_text(prompt, encoding="utf-8")

    # From here on the checkout holds work, and each stage is noted so that none is lost.
    context.folder.write("progress", result)
    result.outcome = _converse(context, job)
    context.folder.write("progress", result)
    return _finish(context, job, result)


def salvage(context: JobContext, job: TurnJob) -> TurnResult:
    """Finish the job of a supervisor that died, without starting its agent again.

    An agent that works elsewhere has not died with it, and is listened to again.
    """
    result = context.folder.read("progress", _PROGRESS)
    if result is None:
        return TurnResult(outcome=Outcome(failure=_LOST))
    reattaches = registry.driver_class(job.agent.kind).reattaches
    if reattaches and result.outcome.failure == _LOST and not context.folder.stopped:
        result.outcome = _converse(context, job)
        context.folder.write("progress", result)
    if result.commit is None and not context.checkout.is_destroyed():
        context.checkout.unstage(job.commit)
        context.checkout.find_repository()
    return _finish(context, job, result)


def _write_workspace(context: JobContext, job: TurnJob) -> None:
    workspace = context.checkout.work / job.workspace
    # A commit could have put a link here, to have Baton write through it.
    for folder in (workspace.parent, workspace):
        if folder.is_symlink() or (folder is workspace and job.files):
            remove(folder)
    for name, content in job.files.items():
        # Two tasks may have left a file and a folder of one name.
        with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_bytes(content)


def _converse(context: JobContext, job: TurnJob) -> Outcome:
    scratch = context.checkout.folder / "scratch"
    remove(scratch)
    scratch.mkdir()
    shared = [scratch, *([Path(context.site.mailbox)] if context.site.mailbox else [])]
    confines_itself = job.sandbox and not context.confined
    stores = context.package_stores() if confines_itself else []
    request = Request(
        attempt=job.id,
        agent=job.agent,
        checkout=str(context.checkout.work),
        project=context.site.worktree,
        scratch=str(scratch),
        model=job.model,
        session=job.session,
        budget_usd=job.budget_usd,
        timeout=job.timeout,
        sandbox="outer" if context.confined else "own" if job.sandbox else "off",
        writable=[str(each) for each in (*context.writable, *shared, *stores)],
        hidden=[str(each) for each in context.hidden] if confines_itself else [],
    )
    env = agent_environment(os.environ) | context.variables
    if job.plan_file:
        env["BATON_PLAN"] = str(context.checkout.work / job.workspace / job.plan_file)
    outcome = converse(
        request,
        prompt=context.folder.prompt,
        folder=context.folder.path,
        env=python_startup.importing_from(context.checkout.work, context.site, env),
        confine=lambda argv, state: context.confine(
            argv,
            [*state, *shared],
            agent_access.readable(job.agent, job.model, state) if context.confined else [],
        ),
        silence=job.silence,
        stop=context.stop,
        pass_env=job.pass_env,
    )
    if failure := outcome.failure:
        outcome.failure = replace(
            failure, error=failure.error + context.sandbox_advice(failure.error)
        )
    return outcome


def _finish(context: JobContext, job: TurnJob, result: TurnResult) -> TurnResult:
    leased = registry.driver_class(job.agent.kind).leased
    if result.commit is None and context.checkout.is_destroyed():
        # The session remembers files that are gone, so the retry must not continue it.
        result.outcome.failure, result.outcome.session = _DESTROYED, None
        return result
    result.files = _read_workspace(context.checkout.work.resolve() / job.workspace, job)
    if job.commit_message is not None:
        if result.commit is None:
            commit_work(context, job, job.commit_message, result)
            if leased:
                context.folder.write("progress", result)
        if not (stamp := SetupStamp(context.checkout, job)).holds():
            stamp.forget()  # The agent has changed the inputs, and has surely installed them.
        if result.commit:
            save(context.checkout.repo, context.site, job, result)
    if leased and result.outcome.failure:
        _keep_unreported_plan(job, result, result.outcome.failure)
        # An external worker cannot be stopped, but will notice that its folder has gone.
        remove(context.checkout.work)
    return result


def _keep_unreported_plan(job: TurnJob, result: TurnResult, failure: Failure) -> None:
    """It is kept as a note, since it may be half written, and the run may have moved on from it."""
    plan = result.files.get(job.plan_file or "")
    if plan and plan != job.files.get(job.plan_file or ""):
        result.files[name := f"unreported-{job.plan_file}"] = plan
        kept = f"The plan that it had not reported is kept as {job.workspace}/{name}."
        result.outcome.failure = replace(failure, error=f"{failure.error}\n{kept}")


def _read_workspace(workspace: Path, job: TurnJob) -> dict[str, bytes]:
    """The plan, and the notes that the agent wrote for others. Links are not followed."""
    files, room = {}, _WORKSPACE_BYTES
    for path in sorted(workspace.rglob("*"), key=lambda each: each.name != job.plan_file):
        name = printable(str(path.relative_to(workspace)))
        if path.is_file() and path.resolve() == path and path.stat().st_size <= room:
            content = path.read_bytes()
            if name == job.plan_file:
                files[name] = masking.masked_plan(content, job.files.get(name, b""))
            elif content != job.files.get(name):
                files[name] = masking.masked_bytes(content)
            room -= len(files.get(name, b""))
    return files

"""kickoff, run and resume."""

import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

import click

from baton.api.project import Project, open_run
from baton.api.queue import Added
from baton.api.run import Run
from baton.cli import arguments
from baton.cli.output import say, show_json, tell, warn, warn_all
from baton.cli.progress import showing
from baton.errors import BatonError
from baton.views import words
from baton.views.links import task_url
from baton.views.report import Report
from baton.views.summary import summary

OUT_OF_TIME = 100

_slack_channel = click.option(
    "--slack-channel", envvar="SLACK_CHANNEL_ID", help="Mirror the run to this Slack channel."
)
_pull_request = click.option(
    "--pr", "pull_request", is_flag=True, help="Open a draft pull request for the result branch."
)


def watch(run: Run, block: Callable[[], Report], *, history: bool = False) -> Report:
    """Show the run while `block` waits for it, and say what Ctrl-C has left running."""
    try:
        with showing(run, history=history):
            return block()
    except KeyboardInterrupt:
        if run.home.is_live():
            warn(f"\n{run.slug} goes on in the background. `baton run {run.slug}` follows it.")
        else:
            warn(f"\nAgents in flight go on, but no more will start until `baton run {run.slug}`.")
        warn(f"`baton kill {run.slug}` stops everything.")
        raise


def conclude(run: Run, report: Report, as_json: bool, code: int | None = None) -> NoReturn:
    if report.status == "failed":
        warn("\n".join(f"error: {each.question}" for each in report.inbox if each.kind == "setup"))
    is_told = as_json or report.status == "failed"
    tell(as_json, report, "" if is_told else summary(run.review(brief=True)))
    sys.exit(report.exit_code if code is None else code)


def _text_of(goal: str | None, file: str | None) -> str:
    if file is not None and goal is not None:
        raise BatonError("Give GOAL or --file, not both. --attach adds a file to a goal.")
    if file is None and goal != "-":
        return goal or ""
    try:
        with click.open_file("-" if file is None else file, encoding="utf-8-sig") as source:
            text: str = source.read()
        if "\0" not in text:
            return text.strip()
    except UnicodeDecodeError:
        pass
    raise BatonError(f"{file or 'The input'} is not UTF-8 text. --attach takes any kind of file.")


def _announce(added: Added, *, wait: bool, as_json: bool) -> None:
    warn_all(added.notices)
    entry = added.entry
    text = f"Queued as {entry.id}. `baton status` shows how the queue stands."
    if added.adopted:
        where = f"running, as {entry.run}" if entry.run else f"queued, as {entry.id}"
        text = f"This goal is already {where}. --force queues it again."
    if wait:
        warn(text)
    elif sys.stdout.isatty() and not as_json:
        say(text)
    else:
        show_json({"queued": entry.id, "run": entry.run, "adopted": added.adopted}, indent=0)


@click.command(context_settings=arguments.FREE_TEXT)
@click.argument("goal", required=False)
@click.option("--file", metavar="PATH", help="Read the goal from this file.")
@click.option("--issue", metavar="N", help="Take the goal from this issue: its number or URL.")
@click.option("--attach", multiple=True, metavar="FILE", help="Give every agent this file.")
@click.option("--repo", default=".", help="The repository: a path or a URL.")
@click.option("--ref", help="The branch, tag or commit to start from.  [default: HEAD]")
@arguments.agent
@arguments.model
@click.option("--lines", is_flag=True, help="Draft a board of task lines instead of a tree.")
@click.option("--solo", is_flag=True, help="Give the whole goal to one worker, with no planner.")
@arguments.best_of
@click.option("--approve", is_flag=True, help="Show the first plan in the inbox before any work.")
@_slack_channel
@click.option("--dispatcher-name", help="Your first name, for the planner and for Slack.")
@_pull_request
@click.option("--force", is_flag=True, help="Start a new run even if this goal has one going.")
@click.option("--queue", is_flag=True, help="Start it when its turn comes. See `baton queue`.")
@arguments.wait
@arguments.as_json
def kickoff(
    goal: str | None,
    file: str | None,
    repo: str,
    queue: bool,
    wait: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Start a planner on GOAL, in the background.

    A goal that opens with "some-name:" names the run. With GOAL as "-", it is read from stdin.
    """
    goal = _text_of(goal, file)
    project = Project.at(repo)
    if queue:
        added = project.queue.add(goal, **options)
        _announce(added, wait=wait, as_json=as_json)
        if not wait:
            return
        run = project.queue.wait_for_start(added.entry.id)
    else:
        run = project.kickoff(goal, **options)
    warn_all(run.notices)
    report = run.report()
    first = report.tasks[0]
    if sys.stdout.isatty() and not as_json:
        say(f"{'Following' if run.adopted else 'Started'} {run.slug}. Ctrl-C leaves it running.")
        conclude(run, watch(run, run.wait, history=True), False)
    started = {
        "agentId": first.agent_id,
        "runId": first.run_id or run.slug,
        "status": report.status,
        "url": task_url(run.home.git_dir, run.slug, first.key),
        "dispatcherFirstName": report.dispatcher,
        "workspace": report.workspace,
        "branch": report.branch,
        **({"adopted": True} if run.adopted else {}),
    }
    if not (wait and as_json):
        show_json(started, indent=0)
    if wait:
        report = watch(run, run.wait, history=True)
        if as_json:
            conclude(run, report, True)
        # Stdout has the one line of JSON, and nothing else.
        warn(summary(run.review(brief=True)))
        sys.exit(report.exit_code)


@click.command()
@arguments.workspace
@click.option("--root", is_flag=True, help="Insist that WS is a root plan, not a subplanner's.")
@_slack_channel
@_pull_request
@arguments.max_runtime
@click.option("--exit-on-all-done", is_flag=True, help="Go on past a task that needs a decision.")
@click.option("--reload-config", is_flag=True, help="Take baton.toml as it is now, edited or not.")
@arguments.as_json
def run(
    ws: str,
    root: bool,
    slack_channel: str | None,
    pull_request: bool,
    max_runtime_sec: float | None,
    exit_on_all_done: bool,
    reload_config: bool,
    as_json: bool,
) -> None:
    """Drive a plan or a board in the foreground, or follow its engine."""
    found = open_run(ws)
    if root and found.scope:
        raise BatonError(f"{ws} is a subplanner's workspace. Its root is {found.slug}.")
    if found.status() == "running" and not found.home.is_live():
        from baton.runners import launcher

        launcher.start_spare()
    found.prepare(
        pull_request=pull_request, slack_channel=slack_channel, reload_config=reload_config
    )
    warn_all(found.notices)
    began = time.monotonic()
    report = watch(
        found, lambda: found.drive(max_seconds=max_runtime_sec, until_all_done=exit_on_all_done)
    )
    late = max_runtime_sec is not None and time.monotonic() - began >= max_runtime_sec
    conclude(found, report, as_json, OUT_OF_TIME if late and report.status == "running" else None)


@click.command()
@arguments.as_json
def resume(as_json: bool) -> None:
    """Restart every unfinished run here, and the queue, as after a reboot."""
    project = Project()
    resumed = project.resume()
    for each in resumed:
        warn_all(each.notices)
    slugs = [each.slug for each in resumed]
    text = f"Resumed {', '.join(slugs)}." if slugs else "No run needs resuming."
    if waiting := len(project.queue.entries()):
        text += f" The queue goes on, with {words.count(waiting, 'goal')}."
    tell(as_json, slugs, text)

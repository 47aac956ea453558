"""The tools. Their docstrings are what a model reads."""

import time
from collections.abc import Callable, Sequence
from functools import wraps
from importlib.metadata import version
from inspect import getdoc
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from baton.agents import templates
from baton.api.external import Claims
from baton.api.project import Project
from baton.api.run import Run
from baton.errors import BatonError
from baton.git.command import GitError
from baton.mcp import results
from baton.mcp.results import Result
from baton.model.goal import Goal
from baton.runners.transcript import cut
from baton.views import night, page
from baton.views.review_page import ReviewPage

# Clients commonly give up on a call after a minute.
_LONGEST_WAIT = 50

Workspace = Annotated[str, Field(description="The run's slug, or the path of its workspace.")]
Repo = Annotated[str | None, Field(description="The repository's path, if not the server's own.")]
Wait = Annotated[float, Field(ge=0, description=f"Seconds to wait, up to {_LONGEST_WAIT}.")]
Offset = Annotated[int, Field(ge=0, description="The nextOffset of the last result.")]


class Tools:
    def __init__(self, repo: str) -> None:
        self._repo = Path(repo).absolute()

    def _project(self, repo: str | None) -> Project:
        return Project(self._repo / Path(repo or "").expanduser())

    def _run(self, workspace: str, repo: str | None) -> Run:
        project = self._project(repo)
        return project.open(project.path / workspace if "/" in workspace else workspace)

    def kickoff(
        self,
        goal: str = "",
        issue: int | str | None = None,
        attach: Sequence[str] = (),
        agent: str | None = None,
        model: str | None = None,
        ref: str | None = None,
        lines: bool = False,
        solo: bool = False,
        best_of: int | None = None,
        approve: bool = False,
        queue: bool = False,
        repo: Repo = None,
    ) -> Result:
        """Start a planner on a goal, in the background. Pass the user's goal word for word.

        This starts agents, which spend tokens. The same goal again adopts its unfinished run.
        `agent` replaces the default agent, `model` is the planner's, `ref` is the commit to start
        from, and `lines` asks for a board of continuous task lines. `solo` gives the goal to one
        worker with no planner, and `best_of` to that many competing workers. With `approve`, the
        first plan waits in the inbox for the user. `issue` is a number or URL, and can stand in for
        the goal. `attach` has the paths of files, such as screenshots, for every agent. With
        `queue`, the goal waits its turn, and has no run until then: use it for several goals.
        """
        project = self._project(repo)
        wanted = Goal(
            goal,
            issue=issue,
            attach=[str(project.folder / Path(each).expanduser()) for each in attach],
            ref=ref,
            agent=agent,
            model=model,
            lines=lines,
            solo=solo,
            best_of=best_of,
            approve=approve,
        )
        if queue:
            entry, adopted, notices = project.queue.add(wanted)
            told = {"adopted": adopted, "notices": results.rows(notices, 500)}
            return {"queued": entry.id, "workspace": entry.run, **told}
        run = project.kickoff(wanted)
        report = run.report()
        return {
            "workspace": run.slug,
            "status": report.status,
            "branch": report.branch,
            "adopted": run.adopted,
            "notices": results.rows(run.notices, 500),
        }

    def queue(
        self,
        move: str | None = None,
        position: int = 1,
        remove: Sequence[str] = (),
        retry: bool = False,
        offset: Offset = 0,
        repo: Repo = None,
    ) -> Result:
        """List the goals that wait their turn, after making any changes that the user asked for.

        `move` is the id of a goal to put at `position`, where 1 starts next. `remove` has the ids
        of goals to take out. `retry` tries again those that could not start.
        """
        goals = self._project(repo).queue
        if move:
            goals.move(move, position)
        goals.remove(remove)
        if retry:
            goals.retry()
        entries, end = goals.entries(), offset + results.ROWS
        shown = [f"{each.id}: {night.queued(each)}" for each in entries[offset:end]]
        return {"goals": shown, **results.following(end, len(entries))}

    def status(
        self, workspace: Workspace | None = None, wait_seconds: Wait = 0, repo: Repo = None
    ) -> Result:
        """Say where a run stands and what each unfinished task waits for, or list the runs.

        A wait ends early when the run stops, asks a question or has a turn to claim. Only the
        status "done" means that all work is on `branch` and has passed the check.
        """
        if workspace is None:
            runs = sorted(self._project(repo).runs(), key=lambda run: run.status() == "done")
            shown = [results.headline(run.report()) for run in runs[: results.ROWS]]
            screen = cut(night.screen(self._project(repo).status()), results.PAGE)
            return {"runs": shown, "total": len(runs), "summary": screen}
        run = self._run(workspace, repo)
        claims, until = Claims(run), time.monotonic() + min(wait_seconds, _LONGEST_WAIT)
        asked = run.inbox()
        for changed in run.changes(0.2) if run.started else ():
            if time.monotonic() >= until or not run.home.is_live():
                break
            if changed:
                now = claims.standing()
                if now.status != "running" or now.unclaimed or now.inbox != asked:
                    break
        return results.status(run.report()) | {"unclaimed": claims.standing().unclaimed}

    def handoffs(
        self, workspace: Workspace, task: str | None = None, offset: Offset = 0, repo: Repo = None
    ) -> Result:
        """Read a task's final message, or list the tasks that have taken a turn.

        The planner's account of the whole run is that of the task "root".
        """
        run = self._run(workspace, repo)
        if task is not None:
            text, end = run.handoff(task), offset + results.PAGE
            part = {"handoff": text[offset:end], **results.following(end, len(text))}
            return part | results.assurance(run.task(task))
        return results.outcomes([each for each in run.report().tasks if each.turns], offset)

    def review(self, workspace: Workspace, offset: Offset = 0, repo: Repo = None) -> Result:
        """Read the review of a run, finished or not, in Markdown. Use it to tell the user of a run.

        It has what needs attention, the planner's notes and risks, each criterion's evidence, and
        the commits and tests. Only what it says that Baton saw is more than an agent's claim.
        """
        text = page.as_markdown(ReviewPage(self._run(workspace, repo).review()))
        end = offset + results.PAGE
        return {"review": text[offset:end], **results.following(end, len(text))}

    def inbox(
        self, workspace: Workspace | None = None, offset: Offset = 0, repo: Repo = None
    ) -> Result:
        """List the open questions of a run, or of every run. They are for the user to answer."""
        runs = [self._run(workspace, repo)] if workspace else self._project(repo).unfinished()
        return results.questions([each for run in runs for each in run.inbox()], offset)

    def answer(self, workspace: Workspace, id: str, text: str, repo: Repo = None) -> Result:
        """Answer a question from the inbox with the user's words, which resumes the run."""
        run = self._run(workspace, repo)
        follows = run.answer(id, text)
        return {"answered": id, "status": run.status(), "follows": follows}

    def revise(
        self,
        workspace: Workspace,
        text: str,
        task: str | None = None,
        at: str | None = None,
        repo: Repo = None,
    ) -> Result:
        """Pass on the user's feedback on a run, finished or not, word for word. This starts agents.

        `task` names the task whose work it is about, or `at` the place, as "src/app.py:12". What
        comes of it passes the gates and lands on the same branch. Follow it with `status`.
        """
        given = self._run(workspace, repo).revise(text, task=task, at=at)
        return {"id": given.id, "holder": given.holder}

    def revert(
        self, workspace: Workspace, task: str, dry_run: bool = False, repo: Repo = None
    ) -> Result:
        """Take a landed task out of the result, if the user asks to, and list what depends on it.

        With `dry_run` it only lists. Follow the revert, which has to pass the check, with `status`.
        """
        run = self._run(workspace, repo)
        dependents = results.rows([f"{each.task}: {each.why}" for each in run.dependents(task)])
        return {"dependents": dependents, "task": None if dry_run else run.revert(task)}

    def open(self, workspace: Workspace, task: str | None = None, repo: Repo = None) -> Result:
        """Get a set-up checkout of the result or of a task, to try it or to change it by hand.

        This runs the project's set-up, which may be slow. `recheck` lands what is changed there.
        """
        opened = self._run(workspace, repo).open(task)
        return {"path": opened.path, "notices": results.rows(opened.notices, 2000)}

    def recheck(self, workspace: Workspace, task: str | None = None, repo: Repo = None) -> Result:
        """Send what was changed in `open`'s checkout through the gates. Follow it with `status`."""
        return {"task": self._run(workspace, repo).recheck(task)}

    def archive(self, workspace: Workspace | None = None, repo: Repo = None) -> Result:
        """Retire a run that the user is finished with, or with no workspace every merged run.

        Its branches, checkouts and logs go, and it cannot be taken up again. Work that is not
        merged stays on the refs in `kept`.
        """
        if workspace:
            return results.archived([self._run(workspace, repo).archive()])
        return results.archived(self._project(repo).archive_merged())

    def claim(
        self,
        workspace: Workspace,
        wait_seconds: Wait = 0,
        agent: str | None = None,
        renew: str | None = None,
        repo: Repo = None,
    ) -> Result:
        """Take one turn of an external agent, for you or a subagent to do.

        Follow `prompt` in the folder `checkout`, with `variables` set, then call `report` with
        `id`. If `id` is null there was no turn: call again while `status` is "running". Before
        `leaseSeconds` have passed, report, or pass the id as `renew`, which gives the claim again.
        """
        claims = Claims(self._run(workspace, repo))
        if renew is not None:
            found = claims.renew(renew)
            return results.claimed(claims.standing(), found)
        patience = min(wait_seconds or _LONGEST_WAIT, _LONGEST_WAIT)
        taken = claims.claim(agent=agent, wait=wait_seconds > 0, max_seconds=patience)
        return results.claimed(claims.standing(), taken)

    def report(
        self, workspace: Workspace, id: str, reply: str, claim_next: bool = True, repo: Repo = None
    ) -> Result:
        """End a claim with its worker's final message, unedited, and wait for the gates.

        `reported` says what they found. The rest is as from `claim`: an `id` is a new claim, which
        you now hold. If `reported.settled` is false the gates are still going: call `claim`, and
        do not report again.
        """
        claims = Claims(self._run(workspace, repo))
        reported, taken = claims.report(id, reply, claim_next=claim_next, max_seconds=_LONGEST_WAIT)
        return results.claimed(claims.standing(), taken, reported)


def _explaining(tool: Callable[..., Result]) -> Callable[..., Result]:
    """Turn Baton's errors into `ToolError`, the only kind whose text the server shows."""

    @wraps(tool)
    def call(**arguments: object) -> Result:
        try:
            return tool(**arguments)
        except (BatonError, GitError, OSError) as error:
            raise ToolError(cut(str(error), results.PAGE)) from None

    return call


def build(repo: str) -> MCPServer[None]:
    """A server whose calls are about the repository at `repo`, unless they name another."""
    server: MCPServer[None] = MCPServer(
        "baton",
        instructions=templates.fill("mcp-instructions").strip(),
        version=version("baton-orchestrator"),
        log_level="WARNING",
    )
    tools = Tools(repo)
    looking: list[Callable[..., Result]] = [tools.status, tools.review, tools.handoffs, tools.inbox]
    acting: list[Callable[..., Result]] = [tools.kickoff, tools.answer, tools.claim, tools.report]
    acting += [tools.revise, tools.revert, tools.open, tools.recheck]
    removing: list[Callable[..., Result]] = [tools.archive, tools.queue]
    for tool in (*acting, *removing, *looking):
        hints = ToolAnnotations(read_only_hint=tool in looking, destructive_hint=tool in removing)
        server.add_tool(_explaining(tool), description=getdoc(tool), annotations=hints)
    return server

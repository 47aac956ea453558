"""One turn of a cloud agent: send the checkout, start or rejoin a run, and bring its work back."""

import asyncio
import os
import shlex
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from baton.agents import templates
from baton.agents.bridge import BridgeTurn
from baton.agents.cursor_cloud.client import Client, CloudRun
from baton.agents.cursor_cloud.errors import CloudError, from_git
from baton.agents.cursor_cloud.flight import Flight, state_folder
from baton.agents.cursor_cloud.key import KEY_VARIABLE
from baton.agents.cursor_cloud.remote import BRANCHES, find_remote, planned_url
from baton.agents.cursor_cloud.stream import RunStream
from baton.agents.cursor_cloud.transfer import CodeTransfer
from baton.agents.failures import classify
from baton.errors import BatonError
from baton.git.command import Git, GitError
from baton.git.repository import Repository
from baton.model.agent import Failure, Request, Session, Usage

# Seconds to wait after each try at starting a run that got no clear answer.
_PAUSES = (0.25, 1.0, 2.0)
_VARIABLES = ("BATON_ROLE", "BATON_TASK", "BATON_TURN", "BATON_LINE", "BATON_NODE", "BATON_PORT")


class CloudTurn:
    def __init__(self, turn: BridgeTurn, client: Client) -> None:
        self.turn, self.client = turn, client
        workspace, self.work = Path(os.environ["BATON_WORKSPACE"]), Path(turn.request.checkout)
        repo = Repository.discover(next(filter(Path.is_dir, (workspace, *workspace.parents))))
        remote = find_remote(repo, planned_url(workspace))
        head = Git(self.work)("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD")
        start, start_tree, ref = head.split()
        # A retry may get another checkout, but always has the task's branch.
        self.name = ref.removeprefix("refs/heads/").split("/", 1)[-1]
        self.folder = state_folder(turn.request) / sha256(ref.encode()).hexdigest()[:16]
        self.transfer = CodeTransfer(repo, remote, self.work, start, self.folder)
        # A planner's news is in its workspace. Others' workspaces change with every note.
        self.subject = self.transfer.tree() if "BATON_PLAN" in os.environ else start_tree
        self.flight = Flight.load(self.folder)

    async def take(self) -> None:
        try:
            run = await self._rejoin() or await self._fly()
        except asyncio.CancelledError:
            # This raises if the supervisor is gone. The run is then left for the retry to rejoin.
            self.turn.beat()
            try:
                await self._cancel()
            except (CloudError, GitError) as error:
                self.turn.tell("log", f"The run is left for the task's next turn: {error}")
            raise
        self.turn.outcome.message = run.result or ""
        if run.status != "FINISHED":
            self.turn.outcome.failure = self._failure(run)

    async def _rejoin(self) -> CloudRun | None:
        """See through a run that was asked for earlier. Returns it if it answers this turn."""
        if not (flight := self.flight):
            return None
        # The same turn is started again only if its outcome was lost, however far it got.
        again = flight.attempt == self.turn.request.attempt
        if flight.over and not (again and flight.run):
            return None
        if not await self._has_started(flight):
            self._withdraw(flight)
            return None
        if flight.reported and not again:
            flight.totals = flight.reported
        self.turn.tell("log", f"Rejoining {flight.run} of the cloud agent {flight.agent}.")
        run = await self._see_through(flight)
        if run.status == "FINISHED":
            return run if again or flight.subject == self.subject else None
        if not self.turn.request.session:
            self.turn.outcome.session = None
        return None

    async def _fly(self) -> CloudRun:
        session, last = self.turn.outcome.session, self.flight
        agent = session.id if session else f"bc-{uuid4()}"
        previous = await self.client.latest_run(agent) if session else None
        if session and not previous:
            raise CloudError(Failure("unknown", f"Cursor no longer has the agent {agent}."))
        same = last if last and last.agent == agent else None
        flight = self.flight = Flight(
            agent=agent,
            branch=same.branch if same else f"{BRANCHES}/{self.name}-{agent[-8:]}",
            parcel=self.transfer.pack(same.parcel, same.tip) if same else self.transfer.pack(),
            attempt=self.turn.request.attempt,
            subject=self.subject,
            key=str(uuid4()),
            previous=previous,
            totals=session.totals if session else Usage(),
        )
        flight.save(self.folder)
        self.turn.tell("log", f"Pushing {flight.branch} to {self.transfer.remote.name}.")
        self.transfer.send(flight.parcel, flight.branch)
        try:
            await self._start(flight)
        except CloudError:
            if not flight.asked:
                self._withdraw(flight)
            raise
        self.turn.tell("log", f"Started {flight.run} of the cloud agent {agent}.")
        return await self._see_through(flight)

    async def _start(self, flight: Flight) -> None:
        """Ask for the run. After a request that may have worked, look before asking again."""
        for pause in _PAUSES:
            flight.asked = True
            flight.save(self.folder)
            try:
                flight.run = await self._ask(flight)
                return
            except CloudError as error:
                refusal = error
            lost = refusal.failure.mode == "network-drop"
            if not lost and refusal.code not in ("agent_id_conflict", "agent_busy"):
                flight.asked = False
                break
            await asyncio.sleep(pause)
            if await self._has_started(flight):
                return
            flight.asked = False
        raise refusal

    async def _ask(self, flight: Flight) -> str:
        body: dict[str, object] = {"prompt": {"text": self._preamble(flight) + self.turn.prompt}}
        if flight.previous:
            return await self.client.create_run(flight.agent, body, flight.key)
        if model := self.turn.request.model:
            body["model"] = {"id": model}
        body |= {
            "agentId": flight.agent,
            "name": f"Baton: {self.name}"[:100],
            "repos": [{"url": self.transfer.remote.address, "startingRef": flight.branch}],
            "workOnCurrentBranch": True,
            "autoCreatePR": False,
        }
        return await self.client.create_agent(body, flight.key)

    async def _has_started(self, flight: Flight) -> bool:
        if flight.asked and not flight.run:
            latest = await self.client.latest_run(flight.agent)
            flight.run = latest if latest != flight.previous else None
        return flight.run is not None

    async def _see_through(self, flight: Flight) -> CloudRun:
        assert flight.run
        flight.save(self.folder)
        self.turn.outcome.session = Session(flight.agent, flight.totals)
        self.turn.save()
        try:
            run = await RunStream(self.turn, self.client, flight.agent, flight.run).follow()
        except CloudError as error:
            if error.status != 404:
                raise
            # Deleting an agent leaves its branch.
            run = CloudRun(flight.run, "deleted")
        await self._collect(flight, run)
        return run

    async def _cancel(self) -> None:
        flight = self.flight
        if not flight or flight.over:
            return
        if not await self._has_started(flight):
            self._withdraw(flight)
            return
        assert flight.run
        self.turn.tell("log", f"Cancelling {flight.run}.")
        await self.client.cancel(flight.agent, flight.run)
        await self._collect(flight, await self.client.run(flight.agent, flight.run))

    async def _collect(self, flight: Flight, run: CloudRun) -> None:
        """Count what the run used, put its work in the checkout, and delete Baton's branch."""
        outcome = self.turn.outcome
        with suppress(CloudError):
            if (totals := await self.client.usage(flight.agent)) != Usage():
                outcome.usage += totals.since(flight.totals)
                outcome.session, flight.reported = Session(flight.agent, totals), totals
                self.turn.save()
                flight.save(self.folder)
        # From here on nothing is awaited, so SIGTERM cannot leave it half done.
        tips = self.transfer.fetch([flight.branch, *reversed(run.branches)])
        # An agent that left Baton's branch alone may have pushed one of its own, which stays.
        news = (name for name, tip in tips.items() if not self.transfer.holds(flight.parcel, tip))
        branch = next(news, None)
        flight.tip = tips[branch] if branch else flight.tip
        try:
            if flight.tip:
                self.transfer.unpack(flight.parcel, flight.tip, branch or flight.branch)
        except CloudError:
            self._close(flight, None if branch == flight.branch else tips.get(flight.branch))
            raise
        self._close(flight, tips.get(flight.branch))

    def _withdraw(self, flight: Flight) -> None:
        self._close(flight, flight.parcel)

    def _close(self, flight: Flight, tip: str | None) -> None:
        """End the flight, and delete its branch if that is at `tip`."""
        flight.save(self.folder)
        try:
            if tip:
                self.transfer.delete(flight.branch, tip)
        except GitError as error:
            self.turn.tell("log", f"{flight.branch} could not be deleted: {error}")
        flight.over = True
        flight.save(self.folder)

    def _preamble(self, flight: Flight) -> str:
        values = {name: shlex.quote(os.environ[name]) for name in _VARIABLES if name in os.environ}
        if plan := os.environ.get("BATON_PLAN"):
            values["BATON_PLAN"] = '"$PWD"/' + shlex.quote(os.path.relpath(plan, self.work))
        return templates.fill(
            "cloud-preamble",
            branch=shlex.quote(flight.branch),
            parcel=flight.parcel,
            exports="\n".join(f"export {name}={value}" for name, value in values.items()),
        )

    def _failure(self, run: CloudRun) -> Failure:
        error = run.error
        cause = ": ".join(map(str, error.values())) if isinstance(error, dict) else error
        text = self.client.redact(f"The cloud run ended as {run.status}. {cause or ''}".strip())
        if run.status == "ERROR":
            # Only without an error is the last reply likely to be one.
            return classify(text if cause else f"{text}\n{run.result or ''}")
        return Failure("cap-hit" if run.status == "EXPIRED" else "unknown", text)


async def main(turn: BridgeTurn) -> None:
    turn.outcome.session = turn.request.session
    try:
        client = Client(os.environ)
        # Git and its helpers have no use for it.
        del os.environ[KEY_VARIABLE]
        await CloudTurn(turn, client).take()
    except CloudError as error:
        turn.outcome.failure = error.failure
    except GitError as error:
        turn.outcome.failure = from_git(str(error))
    except BatonError as error:
        turn.outcome.failure = Failure("setup", str(error))


async def models(request: Request) -> list[str]:
    try:
        return await Client(os.environ).models()
    except (BatonError, CloudError) as error:
        sys.exit(str(error))

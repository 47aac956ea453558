"""Taking the turns of `external` agents: claim one, work in its checkout, and report."""

import time
from collections.abc import Iterator
from math import inf
from pathlib import Path

from msgspec import Struct

from baton.agents.external_offer import Lease, Stage
from baton.api.run import Run
from baton.errors import BatonError
from baton.lifecycle.external_turns import (
    ExternalTurn,
    external_agents,
    external_turns,
    gated_task,
    in_flight,
    is_about_to_dispatch,
    is_settled,
    on_hold,
)
from baton.model.effects import Turn
from baton.model.records import Evidence, RoundRecord, TurnRecord
from baton.model.run import RunStatus
from baton.model.state import State
from baton.model.task import Phase
from baton.views import report as reports
from baton.views.evidence import describe
from baton.views.report import QuestionReport


class ClaimedTurn(Struct, rename="camel", kw_only=True):
    """One turn, which is the claimer's alone until it is reported or its lease runs out."""

    id: str
    task: str
    role: str
    agent: str
    model: str | None
    # The folder to work in. The path is good for this claim only.
    checkout: str
    # What a local agent would find in its environment.
    variables: dict[str, str]
    lease_seconds: float
    prompt_file: str
    prompt: str


class Reported(Struct, rename="camel", kw_only=True):
    """What came of a reply."""

    id: str
    task: str
    # False if time ran out first. The gates go on.
    settled: bool
    phase: Phase
    # Where the task stands now, or what its line did next.
    outcome: str
    gates: list[str]
    # The task needs a decision, or the turn ended before the reply reached it.
    trouble: bool


class ClaimsOverview(Struct, rename="camel", kw_only=True):
    """What a claimer needs to know of the run."""

    run: str
    status: RunStatus
    # How many more turns wait for a claim, and the task of each claim that is out, by its id.
    unclaimed: int
    claimed: dict[str, str]
    inbox: list[QuestionReport]


class Claims:
    """A run's external work. Any number of processes may use it at once.

    Whatever has to wait starts an engine if the run has none, and gives up after `max_seconds`.
    """

    def __init__(self, run: Run) -> None:
        self.run = run

    def claim(
        self, *, agent: str | None = None, wait: bool = False, max_seconds: float | None = None
    ) -> ClaimedTurn | None:
        """Take the turn that has waited longest, of any external agent or of `agent`.

        A turn that is just being prepared is waited for. With `wait`, so is any turn, for as long
        as one can come without an answer from the inbox.
        """
        self.run.home.refuse_if_archived()
        self._require_external(agent)
        return self._claim(agent, wait=wait, until=_deadline(max_seconds))

    def renew(self, claim: str) -> ClaimedTurn:
        """Start the claim's lease again, and return the claim."""
        work, lease = self._held(claim)
        _require_claimed(claim, lease.renew())
        return _claim_of(work)

    def report(
        self,
        claim: str,
        reply: str,
        *,
        source: Path | None = None,
        claim_next: bool = True,
        max_seconds: float | None = None,
    ) -> tuple[Reported, ClaimedTurn | None]:
        """End a claim with the worker's final message, wait for the gates, and claim the next turn.

        That is the task's own repair if it needs one, else the turn that has waited longest.
        `source` is the file that the reply was read from.
        """
        work, lease = self._held(claim)
        if source and source.resolve().is_relative_to(Path(_claim_of(work).checkout).resolve()):
            raise BatonError(
                f"{source} is in the checkout, so it would be committed. Move it out, and report."
            )
        if not reply.strip():
            raise BatonError("The reply is empty. Give the final message that the prompt asks for.")
        until, since = _deadline(max_seconds), self.run.last_event()
        _require_claimed(claim, lease.report(reply))
        for state in self._watch(until):
            if settled := is_settled(state, work.turn):
                break
        reported = self._reported(state, work.turn, since, settled)
        if not (claim_next and settled):
            return reported, None
        # A line's next round takes its place in the queue, or one line could starve the others.
        again = None if self._round(reported.task, since) else reported.task
        return reported, self._claim(work.turn.agent, wait=False, until=until, first=again)

    def standing(self) -> ClaimsOverview:
        state = self._state()
        stages = [(work, work.stage()) for work in in_flight(self.run.home, state)]
        return ClaimsOverview(
            run=self.run.slug,
            status=state.run.status,
            unclaimed=sum(stage in (None, "open") for _, stage in stages),
            claimed={work.turn.id: work.task.key for work, stage in stages if stage == "claimed"},
            inbox=reports.inbox_of(state),
        )

    def _claim(
        self, agent: str | None, *, wait: bool, until: float, first: str | None = None
    ) -> ClaimedTurn | None:
        for state in self._watch(until):
            turns = [
                work for work in in_flight(self.run.home, state) if agent in (None, work.turn.agent)
            ]
            turns = [work for work in turns if work.task.key == first] or turns
            for work in turns:
                if work.offer and Lease(work.offer.folder).claim() == "open":
                    return _claim_of(work)
            # A turn that has closed is about to be retried or to reach the inbox, so wait for it.
            soon = any(work.stage() in (None, "open", "closed") for work in turns)
            soon = soon or is_about_to_dispatch(state)
            if state.run.status != "running" or not (soon or (wait and not on_hold(state, agent))):
                break
        return None

    def _watch(self, until: float) -> Iterator[State]:
        """The run's state, at once and then every moment, with an engine kept on the run."""
        if not self.run.started:
            self.run.start()
        for changed in self.run.changes(0.02):
            # The lock is read before the state, so a departed engine's last step is seen.
            orphaned = not self.run.home.is_live()
            if changed or orphaned:
                state = self._state()
            if orphaned and state.run.status == "running":
                self.run.start()
                state = self._state()
            yield state
            if time.monotonic() >= until:
                return

    def _state(self) -> State:
        with self.run.loaded() as (state, _):
            return state

    def _require_external(self, agent: str | None) -> None:
        """Refuse early, or a claim would start a run that spends tokens and offers no turn."""
        state = self._state()
        external = external_agents(state)
        if not external:
            raise BatonError(
                f"{self.run.slug} has no external agent, so it has nothing to claim. "
                'Set agent = "external" in baton.toml, for every role or for one.'
            )
        if agent not in (None, *external):
            raise BatonError(
                f"{agent} is not an external agent. Choose from: {', '.join(external)}."
            )

    def _held(self, claim: str) -> tuple[ExternalTurn, Lease]:
        with self.run.loaded() as (state, store):
            past = store.turn(claim)
        if work := next(
            (each for each in in_flight(self.run.home, state) if each.turn.id == claim), None
        ):
            if work.offer:
                return work, Lease(work.offer.folder)
            raise _refused(claim, _NOT_CLAIMED["open"])
        if past and past.outcome.failure and past.ending == "failed":
            raise _refused(claim, f"has ended: {past.outcome.failure.error.removesuffix('.')}")
        if past and past.ending != "cancelled":
            raise _refused(claim, _NOT_CLAIMED["reported"])
        if past or any(turn.id == claim for turn in external_turns(state)):
            raise _refused(claim, "was cancelled, so stop working on it")
        out = ", ".join(self.standing().claimed) or "none"
        raise _refused(claim, f"is not a claim of {self.run.slug} (its claims now: {out})")

    def _round(self, task: str, since: int) -> RoundRecord | None:
        rounds = self.run.history(RoundRecord, after=since)
        return next((each for _, each in rounds if each.task == task), None)

    def _reported(self, state: State, turn: Turn, since: int, settled: bool) -> Reported:
        task = state.tasks[turn.task or ""]
        ended = (each for _, each in self.run.history(TurnRecord, after=since))
        record = next((each for each in ended if each.id == turn.id), None)
        unheard = record is not None and record.ending in ("failed", "cancelled")
        outcome = reports.why(state, task)
        if unheard:
            outcome = f"the turn ended before the reply was read; {outcome}"
        elif ended_round := self._round(task.key, since):
            outcome = f"{'landed' if ended_round.landed else 'did not land'}; {ended_round.then}"
        elif task.phase in ("queued", "running") and task.attempt.turn_id != turn.id:
            outcome = f"needs another turn; {outcome}"
        gated = (task.key, gated_task(state, task).key)
        evidence = (each for _, each in self.run.history(Evidence, after=since))
        return Reported(
            id=turn.id,
            task=task.key,
            settled=settled,
            phase=task.phase,
            outcome=outcome,
            gates=[describe(each) for each in evidence if each.task in gated],
            trouble=unheard or task.stuck is not None,
        )


_NOT_CLAIMED = {
    "open": "has not been claimed",
    "reported": "has been reported already",
    "closed": "has ended: its lease ran out, or its turn was stopped",
}


def _claim_of(work: ExternalTurn) -> ClaimedTurn:
    assert work.offer
    return ClaimedTurn(
        id=work.turn.id,
        task=work.task.key,
        role=work.task.role,
        agent=work.turn.agent,
        model=work.turn.model,
        checkout=str(work.offer.checkout),
        variables=work.offer.variables,
        lease_seconds=work.offer.lease,
        prompt_file=str(work.folder.prompt),
        prompt=work.folder.prompt.read_bytes().decode(),
    )


def _require_claimed(claim: str, found: Stage) -> None:
    if found != "claimed":
        raise _refused(claim, _NOT_CLAIMED[found])


def _refused(claim: str, reason: str) -> BatonError:
    return BatonError(f"{claim} {reason}. Nothing was changed. Claim again for the work there is.")


def _deadline(seconds: float | None) -> float:
    return time.monotonic() + (inf if seconds is None else seconds)

"""The parts of the drivers' contract that apply to `external`, and its lease.

No model takes part, so the tests that need one have their counterparts here.
"""

import asyncio
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baton.agents import external_bridge
from baton.agents.external_offer import Lease, Offer
from baton.model.agent import Outcome
from baton.model.config import AgentConfig
from tests.agents import contract
from tests.agents.supervised import running, wait_until

EXTERNAL = AgentConfig("external")


def lease_of(turn):
    return Lease(wait_until(lambda: Offer.read(turn.folder / "stdout.log")).folder)


class TestExternal:
    Contract = contract.Contract
    lists = None
    test_the_deadline_is_a_cap = Contract.test_the_deadline_is_a_cap
    test_lists_its_models_without_calling_one = Contract.test_lists_its_models_without_calling_one

    @pytest.fixture
    def agent(self):
        return EXTERNAL

    @pytest.fixture
    def start(self, stage):
        return lambda **request: stage.start(**{"agent": EXTERNAL, **request})

    def test_edits_and_replies_after_a_large_prompt(self, start, stage):
        turn = start(prompt="héllo $(y) {{z}} 中文\n" * 50_000)
        lease = lease_of(turn)
        assert lease.claim() == "open"
        (Offer.read(turn.folder / "stdout.log").checkout / "greeting.txt").write_text("hello\n")
        assert lease.report(contract.REPLY) == "claimed"
        outcome = turn.outcome()
        assert (outcome.failure, outcome.message, outcome.session) == (None, contract.REPLY, None)
        assert outcome.usage.cost_usd is None
        assert {path.name for path in stage.checkout.iterdir()} == {".git", "greeting.txt"}

    def test_a_cancel_closes_the_desk_and_leaves_no_process(self, start, stage):
        turn = start()
        lease = lease_of(turn)
        lease.claim()
        assert turn.cancel().failure.error == "stopped"
        assert lease.report("late") == "closed"
        assert not running(stage.checkout)

    def test_waiting_is_not_silence(self, start):
        turn = start()
        lease = lease_of(turn)
        # The supervisor goes by output, and the engine by the transcript's time.
        wait_until(turn.transcript)
        for path in (turn.folder / "stdout.log", turn.folder / "transcript.jsonl"):
            before = path.stat().st_mtime_ns
            wait_until(lambda path=path, before=before: path.stat().st_mtime_ns > before)
        assert lease.stage() == "open"


def test_a_renewal_starts_the_lease_again(tmp_path, monkeypatch):
    """The waiting loop runs here, on a clock that moves ten seconds with each of its beats."""
    lease, clock, told = Lease(tmp_path / "attempt"), SimpleNamespace(now=0), []
    moves = {10: lease.claim, 50: lease.renew}

    def beat():
        clock.now += 10
        if move := moves.get(clock.now):
            move()

    request = SimpleNamespace(
        agent=AgentConfig("external", lease=60), scratch=tmp_path, attempt="attempt", checkout="."
    )
    turn = SimpleNamespace(
        request=request,
        outcome=Outcome(),
        beat=beat,
        tell=lambda _, text: told.append((clock.now, text)),
    )
    monkeypatch.setattr(external_bridge, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(external_bridge, "_BEAT", 0)
    asyncio.run(external_bridge.main(turn))
    assert told[1:] == [(10, "claimed"), (50, "the lease was renewed")]
    assert (clock.now, turn.outcome.failure.mode) == (50 + 60, "setup")
    assert lease.renew() == "closed"


@given(st.lists(st.sampled_from(["claim", "renew", "report", "expire"]), max_size=8))
def test_a_desk_has_one_claimer_and_one_ending_in_any_order(moves):
    with tempfile.TemporaryDirectory() as folder:
        lease, won = Lease(Path(folder, "lease")), []
        with lease.offered() as pipe:
            for number, move in enumerate(moves):
                if move == "claim" and lease.claim() == "open":
                    won.append("claim")
                elif move == "report" and lease.report(str(number)) == "claimed":
                    won.append("report")
                    reply = str(number)
                elif move == "renew":
                    assert (lease.renew() == "claimed") == (won == ["claim"])
                elif move == "expire" and lease.expire(pipe):
                    won += ["expire"] if "expire" not in won else []
                elif move == "expire" and lease.stage() != "reported":
                    os.read(pipe, 100)
        assert won in ([], ["expire"], ["claim"], ["claim", "expire"], ["claim", "report"])
        assert lease.stage() == ("reported" if "report" in won else "closed")
        assert "report" not in won or lease.reply() == reply

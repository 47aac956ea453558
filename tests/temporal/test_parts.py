"""The pieces that must hold in any order of events."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.model.config import AgentConfig, TemporalConfig
from baton.model.jobs import TurnJob
from baton.runners.temporal.messages import Address, Excerpt, Follow, Receipt, Ticket
from baton.runners.temporal.remote import RefusedError, Remote
from baton.temporal_host.checkouts import Checkouts
from baton.temporal_host.host import Host
from baton.temporal_host.hosted_run import Resources

SLOTS = 3


@given(st.lists(st.tuples(st.booleans(), st.none() | st.sampled_from("abcdefghij"))))
def test_checkouts_are_few_never_shared_and_stay_with_their_sessions(steps):
    checkouts, busy, homes = Checkouts(), [], {}
    for start, session in steps:
        if start and len(busy) < SLOTS:
            continues = checkouts.holding(session, set(busy))
            name = checkouts.take("agent", session, set(busy), 2 * SLOTS)
            assert name not in busy
            assert continues in (None, name)
            assert not continues or homes[name] == session
            busy.append(name)
        elif busy:
            homes[busy[0]] = session
            checkouts.give_back(busy.pop(0), session)
        assert len(checkouts.sessions) <= 2 * SLOTS


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9))))
def test_excerpts_that_repeat_or_overlap_leave_each_line_once(tmp_path_factory, spans):
    lines = [f"line {number}\n".encode() for number in range(20)]
    transcript, have = tmp_path_factory.mktemp("mirror") / "transcript", 0
    for back, count in [*spans, (3, 99)]:
        first = max(0, have - back)
        offset = len(b"".join(lines[:first]))
        Excerpt(offset, b"".join(lines[first : first + count])).add_to(transcript)
        have = transcript.read_bytes().count(b"\n")
    assert transcript.read_bytes() == b"".join(lines)


@pytest.mark.parametrize("name", ["..", "../up", "a/b", "-x", "a\n", ""])
def test_a_ticket_cannot_name_a_path(name):
    ticket = msgspec.msgpack.encode(Ticket(name, "run", "job", "checks", "0" * 40))
    with pytest.raises(msgspec.ValidationError):
        msgspec.msgpack.decode(ticket, type=Ticket)


@pytest.fixture
def remote(scratch, monkeypatch):
    monkeypatch.setattr("os.environ", scratch.env)
    scratch.git("init", "-q", "--bare", "../remote.git")
    scratch.git("remote", "add", "origin", "../remote.git")
    return Remote(Repository.discover(scratch.repo), "origin", "run")


def test_a_message_is_believed_only_with_the_commit_that_was_pushed_for_it(scratch, remote):
    head = scratch.git("rev-parse", "HEAD")
    parcel, packed = remote.send("a/job", "One.", [head], list)
    other, _ = remote.send("b/job", "Another.", [head], list)
    assert remote.receive("a/job", parcel, packed, str, list) == "One."
    for name, commit in [("a/job", other), ("a/job", head), ("b/job", parcel)]:
        with pytest.raises(BatonError, match="does not match"):
            remote.receive(name, commit, packed, str, list)


def test_a_host_starts_no_turn_without_a_slot_a_fresh_permission_and_a_folder(scratch, remote):
    head, clone = scratch.git("rev-parse", "HEAD"), Repository.discover(scratch.repo)
    turn = {"checkout": "agent-1", "commit": head, "prompt": "", "branch": "b", "workspace": "w"}
    late = TurnJob(id="late", agent_name="x", agent=AgentConfig("command"), **turn)
    parcel, packed = remote.send("late/job", late, [head], list)

    async def answer(job, slots, engine=None, runs=scratch.root / "runs"):
        config, folders = TemporalConfig(address="127.0.0.1:7233"), [runs, runs / "checkouts"]
        host = Host(Resources(Address("one", "id"), config, clone, {}, slots, 1, *folders), print)
        ticket = Ticket(job, "run", "job", "agent/x", parcel, piece=Excerpt(0, packed))
        assert await host.put(ticket)
        receipt, *_ = await asyncio.gather(host.run(ticket), *([engine(host)] if engine else []))
        host.close()
        return receipt

    async def slow_engine(host):
        while not (news := await host.follow(Follow("run", {}))).ready:
            pass
        # This one has waited in the queue of a server or a worker that was away.
        late = Follow("run", {}, may_start={"late": True}, asked_at=news.at - 3)
        assert (await host.follow(late)).ready == ["late"]
        refusal = asyncio.create_task(host.follow(Follow("run", {}, may_start={"late": False})))
        await host.until(lambda: not host.load)
        refusal.cancel()

    # One that has been given back stays so, even when there is room for it.
    for case in (("full", 0), ("full", 1), ("late", 1, slow_engine)):
        assert asyncio.run(answer(*case)) == Receipt(0)
    assert "README.md" in asyncio.run(answer("late", 1, runs=scratch.repo / "README.md")).error


def test_commits_share_pushes_and_a_refused_one_fails_alone(scratch, remote):
    bare = scratch.root / "remote.git"
    hook = bare / "hooks/pre-receive"
    hook.write_text('#!/bin/sh\necho push >> "$NOTES/pushes"\n! grep -q /bad/\n')
    hook.chmod(0o755)
    head = scratch.git("rev-parse", "HEAD")

    def send_all(names):
        with ThreadPoolExecutor(len(names)) as pool:
            return {n: pool.submit(remote.send, f"{n}/job", n, [head], list) for n in names}

    send_all([f"first-{number}" for number in range(30)])
    assert len((scratch.notes / "pushes").read_text().split()) < 30
    sent = send_all(["a", "b", "bad", "c", "d"])
    assert isinstance(sent.pop("bad").exception(), RefusedError)
    assert not any(each.exception() for each in sent.values())
    remote.sweep(keep=lambda job: job == "a")
    left = scratch.git("for-each-ref", "--format=%(refname)", cwd=bare)
    assert left == "refs/baton-transit/run/a/job"

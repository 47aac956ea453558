"""The pieces that must hold in any order of events."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from temporalio.testing import ActivityEnvironment

from baton.git.repository import Repository
from baton.model.config import TemporalConfig
from baton.runners.temporal.messages import Address, Excerpt, Receipt, Ticket
from baton.runners.temporal.mirror import extend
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
        extend(transcript, Excerpt(offset, b"".join(lines[first : first + count])))
        have = transcript.read_bytes().count(b"\n")
    assert transcript.read_bytes() == b"".join(lines)


@pytest.mark.parametrize("name", ["..", "../up", "a/b", "-x", "a\n", ""])
def test_a_ticket_cannot_name_a_path(name):
    ticket = msgspec.msgpack.encode(Ticket(name, "run", "job", "checks", "0" * 40))
    with pytest.raises(msgspec.ValidationError):
        msgspec.msgpack.decode(ticket, type=Ticket)


def test_a_turn_that_comes_to_a_full_host_is_declined_for_good(scratch, monkeypatch):
    monkeypatch.setattr("os.environ", scratch.env)
    address, config = Address("one", "id"), TemporalConfig(address="127.0.0.1:7233")
    clone, folders = Repository.discover(scratch.repo), [scratch.root / "runs", scratch.root / "c"]
    ticket = Ticket("turn", "run", "job", "agent/scripted", "0" * 40)
    for free in (0, 1):
        host = Host(Resources(address, config, clone, {}, free, free, *folders), pytest.fail)
        assert asyncio.run(ActivityEnvironment().run(host.run, ticket)) == Receipt(declined=True)
        host.close()


def test_parcels_share_pushes_and_a_refused_one_fails_alone(scratch, monkeypatch):
    monkeypatch.setattr("os.environ", scratch.env)
    bare = scratch.root / "remote.git"
    scratch.git("init", "-q", "--bare", str(bare))
    scratch.git("remote", "add", "origin", "../remote.git")
    hook = bare / "hooks/pre-receive"
    hook.write_text('#!/bin/sh\necho push >> "$NOTES/pushes"\n! grep -q /bad/\n')
    hook.chmod(0o755)
    remote = Remote(Repository.discover(scratch.repo), "origin", "run")
    head = scratch.git("rev-parse", "HEAD")

    def send_all(names):
        with ThreadPoolExecutor(len(names)) as pool:
            return {name: pool.submit(remote.send, name, "job", name, [head]) for name in names}

    send_all([f"first-{number}" for number in range(30)])
    assert len((scratch.notes / "pushes").read_text().split()) < 30
    sent = send_all(["a", "b", "bad", "c", "d"])
    assert isinstance(sent.pop("bad").exception(), RefusedError)
    for name, parcel in sent.items():
        assert remote.receive(parcel.result(), msgspec.json.Decoder(str)) == name
    remote.sweep(keep=lambda job: job == "a")
    left = scratch.git("for-each-ref", "--format=%(refname)", cwd=bare)
    assert left == "refs/baton-transit/run/a/job"

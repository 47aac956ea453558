"""How the client keeps to GitHub's rules on paging, rate limits and conditional requests."""

import time
from contextlib import closing

import pytest

from baton.team.forges import Hosting, connect
from baton.team.forges.protocol import ForgeError
from tests.team.fake_github import FakeGitHub, workflow_run
from tests.team.fakes import GITHUB_TOKEN


def client_of(server):
    hosting = Hosting("GitHub", server.url, GITHUB_TOKEN, "acme/shop", "origin", "acme")
    return closing(connect(hosting))


@pytest.fixture
def forge(github):
    with client_of(github) as forge:
        yield forge


def test_only_what_may_pass_is_retried_and_no_sooner_than_github_says(github, forge, monkeypatch):
    clock = [int(time.time())]
    monkeypatch.setattr("time.time", lambda: clock[0])
    spent = ("x-ratelimit-remaining", 0), ("x-ratelimit-reset", clock[0] + 899)
    secondary = 403, {"message": "You have exceeded a secondary rate limit."}
    number = github.open_issue("A wish")
    for answer, wait in [
        ((403, {"message": "spent"}, *spent), 900),
        (None, 0),
        (secondary, 60),
        (secondary, 120),
        ((429, {"message": "slow"}, ("retry-after", 7)), 7),
        ((403, {"message": "Resource not accessible by personal access token"}), None),
        ((422, {"message": "Validation Failed", "errors": ["no drafts here"]}), None),
        ((503, "<html>"), 0),
        ((200, "<html>Sign in to the proxy"), 0),
        ((200, {"number": 1}), 0),
    ]:
        if answer is None:
            assert forge.issue(number).title == "A wish"
            continue
        github.faults, calls = [answer], len(github.calls)
        for _ in range(2 if wait else 1):
            with pytest.raises(ForgeError) as refusal:
                forge.issue(number)
            assert (refusal.value.retry_in, len(github.calls)) == (wait, calls + 1)
        clock[0] += wait or 0

    # The answer that spends the last of the limit is good, and is the last to be asked for.
    github.faults = [(200, [], spent[0], ("x-ratelimit-reset", clock[0] + 9))]
    assert forge.comments(number) == []
    with pytest.raises(ForgeError, match="rate limit"):
        forge.comments(number)


def test_asking_again_costs_nothing_until_something_changes(github, forge):
    number = github.open_issue("A wish")
    for n in range(299):
        github.say(number, f"Note {n}")
    first = forge.comments(number)
    assert (len(first), github.spent) == (299, 3)
    assert (forge.comments(number), github.spent) == (first, 3)
    github.say(number, "Another")
    assert (len(forge.comments(number)), github.spent) == (300, 4)
    # A full last page stays the same when another comes after it.
    github.say(number, "Another")
    assert len(forge.comments(number)) == 301


def test_a_server_that_hangs_or_has_gone_is_worth_another_try(github, monkeypatch):
    monkeypatch.setattr("baton.team.forges.session._TIMEOUT", 0.2)
    with FakeGitHub(github.bare, github.env) as gone:
        github.answering.clear()
    for server, said in ((github, "did not answer"), (gone, "cannot be reached")):
        with client_of(server) as forge, pytest.raises(ForgeError, match=said) as refusal:
            forge.pull(1)
        assert refusal.value.retry_in == 0


def test_no_other_server_is_given_the_token(github, forge):
    with FakeGitHub(github.bare, github.env) as other:
        github.faults = [(200, [], ("Link", f'<{other.url}/more>; rel="next"'))]
        with pytest.raises(ForgeError, match="another server"):
            forge.comments(1)
        assert not other.calls
        github.faults = [(301, "", ("Location", f"{other.url}/repos/acme/shop/issues/1"))]
        with pytest.raises(ForgeError, match="Bad credentials"):
            forge.issue(1)


def test_a_token_that_cannot_read_checks_still_sees_actions_fail(github, forge):
    denied = 403, {"message": "Resource not accessible by personal access token"}
    job = {"id": 7, "name": "tests", "status": "completed", "conclusion": "failure"}
    github.workflows, github.jobs = lambda _: [workflow_run("failure")], lambda _: [job]
    github.faults = [denied]
    [check] = forge.checks("abc")
    assert check.result == "failed" and "the widget is not blue" in forge.log(check.job)
    github.faults = [denied] * 3
    with pytest.raises(ForgeError, match="not accessible"):
        forge.checks("abc")

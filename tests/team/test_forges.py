"""One contract for every forge: a real Gitea, and the fake of GitHub as GitHub describes it."""

import time
from contextlib import closing

import pytest

from baton.git.repository import Repository
from baton.team.forges import connect, locate
from baton.team.forges.protocol import CiCheck, ForgeError, PullEnds
from tests.team.fake_github import check_run, workflow_run
from tests.team.github_description import departures

real = pytest.mark.real


@pytest.fixture
def described(github):
    yield github
    assert github.exchanges
    assert not {each for exchange in github.exchanges for each in departures(*exchange)}


@pytest.fixture(params=["github", *(pytest.param(n, marks=real) for n in ("described", "gitea"))])
def server(request, monkeypatch):
    monkeypatch.setattr("baton.team.forges.github._PAGE", 3)
    return request.getfixturevalue(request.param)


def forge_of(scratch, monkeypatch, **variables):
    monkeypatch.setattr("os.environ", scratch.env | variables)
    return closing(connect(locate(Repository.discover(scratch.repo))))


@pytest.fixture
def forge(scratch, server, monkeypatch):
    with forge_of(scratch, monkeypatch) as forge:
        yield forge


def propose(scratch, server, base="main"):
    commit = scratch.commit({"a.txt": "one\ntwo\nthree\n"})
    scratch.git("push", "-q", "origin", "HEAD:refs/heads/baton/job", f"HEAD~:refs/heads/{base}")
    return PullEnds(server.repository.partition("/")[0], "baton/job", base), commit


@real
def test_gitea_shows_an_edit_at_once_and_in_a_private_repository_too(scratch, gitea, monkeypatch):
    edited, untouched = gitea.open_issue("With no text"), gitea.open_issue("Another")
    with forge_of(scratch, monkeypatch) as forge:
        for number in (edited, untouched):
            gitea.label(number, "baton")
        labelled = {number: forge.labellings(number)[-1].at for number in (edited, untouched)}
        gitea.edit(edited, body="Now it has some")
        assert [forge.edited_since(*each) for each in labelled.items()] == [True, False]
        time.sleep(2)
        gitea.edit(edited, body="And more")
        gitea.call("dana", "PATCH", "", private=True)
        assert forge.edited_since(edited, labelled[edited])
        assert forge.edited_since(untouched, labelled[untouched]) is not False


def test_issues_their_labels_and_their_edits(server, forge):
    numbers = [server.open_issue(f"Wish {n}", "Üse\r\n`it`") for n in range(7)]
    for number in numbers[1:]:
        server.label(number, "baton", by="wren")
    server.shut(numbers[1])
    server.unlabel(numbers[2], "baton")
    wanted = forge.issues("baton")
    assert [each.number for each in wanted] == numbers[3:]
    assert forge.issues("unknown") == []
    issue = forge.issue(numbers[3])
    assert issue == wanted[0] and issue.url.endswith(f"/{server.repository}/issues/{numbers[3]}")
    assert (issue.title, issue.body, issue.author) == ("Wish 3", "Üse\n`it`", "sam")
    assert issue.labels == ("baton",) and issue.is_open and not forge.issue(numbers[1]).is_open
    with pytest.raises(ForgeError, match="404") as refusal:
        forge.issue(99)
    assert refusal.value.retry_in is None

    asked = server.say(numbers[0], "Which?", by="wren")
    labelled = {number: forge.labellings(number)[-1].at for number in numbers[3:6]}
    time.sleep(2)  # A forge's clock has whole seconds.
    server.edit(numbers[4], body="Something else")
    server.say(numbers[4], "This hides the edit from a careless reader", by="sam")
    server.edit(numbers[5], title="Something else")
    server.say(numbers[3], "This is no edit", by="sam")
    assert [forge.edited_since(*each) for each in labelled.items()] == [False, True, True]
    server.label(numbers[2], "baton")
    first, second = forge.labellings(numbers[2])
    assert (first.label, first.actor, second.actor) == ("baton", "wren", "dana")
    assert time.time() - 60 < first.at < second.at

    server.edit_comment(numbers[0], asked, "Which one?")
    server.say(numbers[0], "<!-- baton ask:1 -->\nA stranger's copy", by="sam")
    posted = forge.comment(numbers[0], "Blue? password=hunter4242", "ask:1")
    assert forge.comment(numbers[0], "Blue again?", "ask:1") == posted
    server.say(numbers[0], f"> {server.said(numbers[0])[-1]}\n\nYes")
    edited, _, own, quoting = forge.comments(numbers[0])
    assert (edited.text, edited.author, edited.key) == ("Which one?", "wren", None)
    assert edited.edited_at > edited.at and own.edited_at is None
    assert (own, own.text, own.key) == (posted, "Blue? password=[redacted]", "ask:1")
    assert (quoting.author, quoting.key, forge.me()) == ("dana", None, "dana")
    users = ("dana", "wren", "sam", "nobody", "helper[bot]", "", "..")
    assert [user for user in users if forge.may_write(user)] == ["dana", "wren"]


def test_a_pull_request_its_reviews_and_its_ci(scratch, server, forge):
    ends, commit = propose(scratch, server, base="release/2")
    assert forge.pulls_of(ends) == []
    first = forge.open_draft(ends, "Paint", "Blue")
    with pytest.raises(ForgeError, match="already exists") as refusal:
        forge.open_draft(ends, "Paint", "Blue")
    assert refusal.value.retry_in == 0
    server.shut(first.number)
    pull = forge.open_draft(ends, "Paint", "Red")
    number = pull.number
    assert (pull.state, pull.commit, pull.body) == ("open", commit, "Red")
    assert [(p["draft"], p["base"]) for p in server.pulls] == [(True, "release/2")] * 2
    assert number in [p.number for p in forge.pulls_of(ends) if p.state == "open"]
    forge.describe(number, "Green\n\n```text\nä\n```")
    assert forge.pull(number).body == "Green\n\n```text\nä\n```"
    server.label(number, "baton")
    assert forge.issues("baton") == []
    with pytest.raises(ForgeError, match="is a pull request"):
        forge.issue(number)

    time.sleep(1)
    began = int(time.time())
    assert forge.pulls_updated(began) == []
    server.dismiss(number, server.review(number, "Never", verdict="reject"))
    server.review(number, "Two things", [("a.txt", 2, "Why?"), ("a.txt", 3, "How?")])
    server.review(number, lines=[("a.txt", 1, "Mine")], by="sam")
    server.review(number, "Fine", verdict="approve")
    assert [each.number for each in forge.pulls_updated(began)] == [number]
    assert len(forge.pulls_updated(0)) == 2
    why = forge.reviews(number)[0].comments[0]
    for _ in range(2):
        forge.reply(number, why, "Because", "reply:1")
    [reply] = server.said(number)
    assert reply.endswith("Because")
    server.review(number, "Unsent", [("a.txt", 1, "Unsent")], by="dana", verdict="pending")
    two, other, fine, *own = forge.reviews(number)
    assert [(c.path, c.line, c.text) for c in two.comments] == [
        ("a.txt", 2, "Why?"),
        ("a.txt", 3, "How?"),
    ]
    assert (two.author, two.text, two.approves, fine.approves) == (
        "wren",
        "Two things",
        False,
        True,
    )
    assert (other.author, other.comments[0].author) == ("sam", "sam")
    assert all(c.key == "reply:1" and c.thread == why.id for each in own for c in each.comments)
    assert not any(each.text for each in own)

    assert forge.checks(commit) == []
    states = {"a": "success", "b": "pending", "c": "error", "d": "failure"}
    for name, state in [("a", "failure"), *states.items()]:
        server.report(commit, name, state, f"{name} says {state}")
    assert sorted(forge.checks(commit), key=lambda check: check.name) == [
        CiCheck(name, result, f"{name} says {states[name]}")
        for name, result in zip(states, ("passed", "pending", "failed", "failed"), strict=True)
    ]
    server.merge(number)
    assert [forge.pull(n).state for n in (first.number, number)] == ["closed", "merged"]


@real
def test_the_fakes_actions_are_as_github_describes_them(scratch, described, monkeypatch):
    job = {"id": 8, "name": "lint", "status": "completed", "conclusion": "failure"}
    described.ci = lambda _: [check_run("failure"), check_run(None)]
    described.workflows, described.jobs = lambda _: [workflow_run("failure")], lambda _: [job]
    with forge_of(scratch, monkeypatch) as forge:
        failed, pending = forge.checks("abc")
        assert pending.result == "pending" and "not blue" in forge.log(failed.job)
    wrong = departures("GET", "/repos/a/b/pulls", {"limit": "1"}, 200, [{"number": "1", "x": 1}])
    assert len(wrong) == 3


@real
def test_gitea_says_who_may_write_to_a_token_that_is_no_administrators(scratch, gitea, monkeypatch):
    gitea.call("dana", "PUT", "/collaborators/sam", permission="read")
    token = gitea.server.token("wren")
    with forge_of(scratch, monkeypatch, GITEA_TOKEN=token) as forge:
        assert list(map(forge.may_write, ("dana", "wren", "sam"))) == [True, True, False]

    # In an organization a reader can be assigned too, so it cannot tell, and does not guess.
    call = gitea.server.call
    call("dana", "POST", "/orgs", username="acme")
    call("dana", "POST", "/orgs/acme/repos", name="shop")
    call("dana", "PUT", "/repos/acme/shop/collaborators/wren", permission="write")
    units = {"units": ["repo.code", "repo.pulls"], "includes_all_repositories": True}
    team = call("dana", "POST", "/orgs/acme/teams", name="readers", permission="read", **units)
    call("dana", "PUT", f"/teams/{team['id']}/members/sam")
    scratch.git("remote", "set-url", "origin", f"{gitea.server.url}/acme/shop")
    with (
        forge_of(scratch, monkeypatch, GITEA_TOKEN=token) as forge,
        pytest.raises(ForgeError, match="only an administrator"),
    ):
        forge.may_write("sam")
    with forge_of(scratch, monkeypatch) as forge:
        assert list(map(forge.may_write, ("dana", "wren", "sam"))) == [True, True, False]

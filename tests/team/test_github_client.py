"""Where pull requests go, and how GitHub's refusals are read."""

import time
from contextlib import closing

import pytest

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.lifecycle import creation
from baton.model.plan import Plan
from baton.model.run import Options
from baton.team.forges import target
from baton.team.forges.github import GitHub, GitHubError
from tests.team.fakes import GITHUB_TOKEN


@pytest.fixture
def find(scratch, monkeypatch):
    """The target for these remotes and this plan. Nothing is called."""
    monkeypatch.setattr("os.environ", scratch.env | {"GH_TOKEN": GITHUB_TOKEN})

    def find(remotes, **fields):
        for name, url in remotes.items():
            scratch.git("config", f"remote.{name}.url", url)
        repo, plan = Repository.discover(scratch.repo), Plan(goal="x", root_slug="job", **fields)
        state = creation.begin(repo, scratch.workspace(), plan, "tree", Options(), planner=False)
        return target.find(repo, state)

    return find


def test_every_form_of_a_github_remote_is_understood(find):
    for url in (
        "git@github.com:acme/shop.js.git",
        "https://user:password@github.com/acme/shop.js/",
        "ssh://git@ssh.github.com:443/acme/shop.js.git",
    ):
        found = find({"origin": url}, pr_base="origin/next")
        assert found == ("https://api.github.com", "origin", "acme/shop.js", "acme", "next")


def test_repo_url_counts_only_when_it_is_one_of_the_remotes(find):
    upstream = "https://github.com/acme/shop"
    assert find({"origin": "git@github.com:me/shop"}, repo_url=upstream).repository == "me/shop"
    found = find({"upstream": f"{upstream}.git"}, repo_url=upstream)
    assert (found.repository, found.owner) == ("acme/shop", "me")


def test_a_push_url_says_whose_fork_has_the_branch(scratch, find):
    scratch.git("config", "remote.origin.pushurl", "git@github.com:me/shop.git")
    found = find({"origin": "https://github.com/acme/shop"})
    assert (found.repository, found.owner) == ("acme/shop", "me")


def test_a_remote_elsewhere_does_not_get_the_token(find):
    for url in ("git@git.example.com:acme/shop", "https://github.com@example.com/acme/shop"):
        with pytest.raises(BatonError, match="GITHUB_API_URL"):
            find({"origin": url}, repo_url="https://github.com/acme/shop")


def test_only_what_may_pass_is_retried_and_no_sooner_than_github_says(github, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", GITHUB_TOKEN)
    spent = ("x-ratelimit-remaining", 0), ("x-ratelimit-reset", int(time.time()) + 90000)
    answers = [
        ((403, {"message": "slow"}, ("retry-after", 7)), 7),
        ((403, {"message": "spent"}, *spent), pytest.approx(90000, rel=0.01)),
        ((403, {"message": "You have exceeded a secondary rate limit."}), 60),
        ((403, {"message": "Resource not accessible by personal access token"}), None),
        ((422, {"message": "Validation Failed", "errors": ["no drafts here"]}), None),
        ((503, "<html>"), 0),
    ]
    with closing(
        GitHub(target.Target(github.url, "origin", "acme/shop", "acme", "main"))
    ) as client:
        for answer, wait in answers:
            github.faults = [answer]
            with pytest.raises(GitHubError) as refusal:
                client.pull(1)
            assert refusal.value.retry_in == wait


def test_a_token_that_cannot_read_checks_still_sees_actions_fail(github, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", GITHUB_TOKEN)
    denied = 403, {"message": "Resource not accessible by personal access token"}
    run = {"id": 7, "name": "tests", "status": "completed", "conclusion": "failure"}
    github.faults = [denied, (200, {"workflow_runs": [run]}), (200, {"jobs": [run]}), denied]
    with closing(
        GitHub(target.Target(github.url, "origin", "acme/shop", "acme", "main"))
    ) as client:
        [check] = client.checks("abc")
        assert check.result == "failed"
        assert "the widget is not blue" in client.evidence([check])
        github.faults = [denied] * 3
        with pytest.raises(GitHubError, match="not accessible"):
            client.checks("abc")

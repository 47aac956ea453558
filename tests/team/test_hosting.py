"""Which server is chosen, and which token it gets. Nothing here calls a server."""

import pytest

from baton.errors import BatonError
from baton.git.repository import Repository
from baton.secrets import redact
from baton.team.forges import locate, locate_issue

TOKENS = {"GH_TOKEN": "for-github", "GITEA_TOKEN": "for-gitea", "FORGEJO_TOKEN": "for-forgejo"}
SERVERS = {"GITEA_URL": "https://tea.example/git/", "FORGEJO_URL": "http://jo.example:3000"}
UPSTREAM = "https://github.com/acme/shop"


@pytest.fixture
def having(scratch, monkeypatch):
    def having(origin, variables=TOKENS | SERVERS, **others):
        monkeypatch.setattr("os.environ", scratch.env | variables)
        for name, url in {"origin": origin, **others}.items():
            scratch.git("config", f"remote.{name}.url", url)
        return Repository.discover(scratch.repo)

    return having


def test_each_token_goes_to_its_own_server(having):
    github = "https://api.github.com", "for-github"
    for url, expected in {
        "git@github.com:acme/shop.js.git": github,
        "https://user:password@github.com/acme/shop.js/": github,
        "ssh://git@ssh.github.com:443/acme/shop.js.git": github,
        "https://tea.example/git/acme/shop.js": ("https://tea.example/git/api/v1", "for-gitea"),
        "ssh://git@jo.example:22/acme/shop.js": ("http://jo.example:3000/api/v1", "for-forgejo"),
    }.items():
        hosting = locate(having(url), "https://elsewhere.example/acme/other")
        assert (hosting.api, hosting.token, hosting.repository) == (*expected, "acme/shop.js")
        assert hosting.token not in repr(hosting)
    for url in ("git@git.example:acme/shop", "https://github.com@tea.example.org/acme/shop"):
        with pytest.raises(BatonError, match="GITHUB_API_URL is not set, and neither GITEA_URL"):
            locate(having(url), UPSTREAM)
    for variables, said in [
        (SERVERS | {"GH_TOKEN": "for-github"}, "GITEA_TOKEN is not set"),
        (TOKENS | {"GITEA_URL": "tea.example"}, "GITEA_URL must be an address"),
        (SERVERS | {"GITEA_TOKEN": "two\nlines"}, "a character that no token has"),
    ]:
        with pytest.raises(BatonError, match=said):
            locate(having("git@tea.example:acme/shop", variables))


def test_a_plan_or_an_issue_chooses_only_among_the_remotes(scratch, having):
    repo = having("git@github.com:me/shop")
    assert locate(repo, UPSTREAM).repository == "me/shop"
    for text in (f"{UPSTREAM}/issues/7", "https://tea.example/me/shop/issues/7"):
        with pytest.raises(BatonError, match="not an issue of me/shop"):
            locate_issue(repo, text)
    repo = having("git@github.com:me/shop", up=f"{UPSTREAM}.git", tea="git@tea.example:you/shop")
    hosting = locate(repo, UPSTREAM)
    assert (hosting.repository, hosting.owner) == ("acme/shop", "me")
    assert locate(repo, "https://tea.example/you/shop").repository == "me/shop"
    assert locate_issue(repo, f"{UPSTREAM}/issues/7#issuecomment-3") == (hosting, 7)
    assert locate_issue(repo, "7") == locate_issue(repo, "#7") == (locate(repo), 7)
    for text in ("0", "seven", f"{UPSTREAM}/pull/7", ""):
        with pytest.raises(BatonError, match="neither an issue's number nor its URL"):
            locate_issue(repo, text)

    scratch.git("config", "remote.origin.pushurl", "git@github.com:me/shop.git")
    assert locate(having(UPSTREAM)) == hosting


def test_gh_is_asked_for_the_login_that_it_has_for_that_very_host(scratch, having):
    gh = scratch.root / "bin/gh"
    gh.write_text("""#!/bin/sh
        case "$GH_ENTERPRISE_TOKEN$*" in
          "auth token --hostname github.com") echo public-4242-sesame ;;
          "auth token --hostname ghe.example") echo private-4242-sesame ;;
          *) echo "no oauth token found"; exit 1 ;;
        esac""")
    gh.chmod(0o755)
    assert locate(having(UPSTREAM, {})).token == "public-4242-sesame"
    assert redact("It was public-4242-sesame.") == "It was [redacted]."
    assert locate(having(UPSTREAM, TOKENS)).token == "for-github"
    private = {"GITHUB_API_URL": "https://ghe.example/api/v3", "GH_ENTERPRISE_TOKEN": "any-host"}
    assert locate(having(UPSTREAM, private)).token == "private-4242-sesame"
    with pytest.raises(BatonError, match="gh is not logged in"):
        locate(having(UPSTREAM, {"GITHUB_API_URL": "https://api.ghe.example"}))

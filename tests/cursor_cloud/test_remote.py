import pytest
from hypothesis import given
from hypothesis import strategies as st

from baton.agents.cursor_cloud.remote import find_remote, planned_url
from baton.errors import BatonError
from baton.git.remotes import web_address
from baton.git.repository import Repository
from tests.cursor_cloud.fake import ADDRESS

FORMS = ["https://{}forge.invalid/{}", "ssh://{}forge.invalid:2222/{}", "{}forge.invalid:{}"]


@given(
    form=st.sampled_from(FORMS),
    user=st.just("") | st.text("abc%@.", min_size=1).map("{}@".format),
    path=st.lists(st.text("abc-_", min_size=1), min_size=1, max_size=3).map("/".join),
    ending=st.sampled_from(["", "/", ".git", ".git/"]),
)
def test_every_form_of_a_url_has_the_same_address(form, user, path, ending):
    assert web_address(form.format(user, path + ending)) == f"https://forge.invalid/{path}"


@pytest.fixture
def find(scratch, monkeypatch):
    monkeypatch.setenv("HOME", scratch.env["HOME"])

    def find(repo_url=None, **remotes):
        for name, url in remotes.items():
            scratch.git("remote", "add", name, url)
        return find_remote(Repository.discover(scratch.repo), repo_url)

    return find


def test_a_password_in_the_url_is_for_git_alone(find):
    url = "https://me:p@ss@forge.invalid/acme/shop.git"
    assert find(only=url) == ("only", url, ADDRESS)


def test_a_plan_cannot_send_code_to_a_place_that_is_not_a_remote(find):
    assert find(ADDRESS, origin="work:acme/shop") == ("origin", "work:acme/shop", ADDRESS)


def test_an_alias_is_expanded_and_a_push_url_is_obeyed(scratch, find):
    scratch.git("config", "url.https://forge.invalid/.insteadOf", "f:")
    assert find(origin="f:acme/shop").address == ADDRESS
    scratch.git("remote", "set-url", "--push", "origin", f"{ADDRESS}-fork")
    assert find().url == f"{ADDRESS}-fork"


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"origin": "/srv/shop.git"}, "point it at a hosted repository"),
        ({"origin": "file:///srv/shop.git"}, "point it at a hosted repository"),
        ({"a": ADDRESS, "b": ADDRESS}, "none of a, b is origin"),
        ({"origin": ADDRESS, "repo_url": "acme/shop"}, "https://HOST/PATH"),
    ],
)
def test_a_remote_that_cursor_cannot_use_is_refused(find, given, advice):
    with pytest.raises(BatonError, match=advice):
        find(**given)


def test_a_plan_with_a_byte_order_mark_is_read(tmp_path):
    (tmp_path / "plan.json").write_text(f'{{"repoUrl": "{ADDRESS}"}}', encoding="utf-8-sig")
    assert planned_url(tmp_path) == ADDRESS

"""No token leaves the process that was given it, and text stays text."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baton.team.redaction import redact
from baton.team.slack.messages import quoted
from tests.harness import eventually, task
from tests.team.fakes import GITHUB_TOKEN, SLACK_TOKEN, check_run


def test_no_token_is_in_any_prompt_log_state_file_or_commit(scratch, slack, github):
    # The CI log that goes into the repair's prompt has the GitHub token in it.
    github.ci = lambda commit: (
        [] if github.git("show", f"{commit}:env.2") else [check_run("failure")]
    )
    scratch.configure(check="env", notify="cat >> $NOTES/heard; env; exit 1")
    scratch.agent("env > env.$N; env >&2; ok \"$(env | sed 's/^/- /')\"")
    scratch.plan(task("a", openPR=True), syncStateToGit=True)
    done = scratch.run("--pr")
    scratch.baton("comment", f"{SLACK_TOKEN} {GITHUB_TOKEN}", "--workspace", "job")
    eventually(lambda: not scratch.processes())
    assert "widget is not blue [redacted]" in scratch.prompt("a.2")
    assert slack.texts("|PR #1>") and slack.texts("|Pull request>")
    everything = [done.stdout.encode(), done.stderr.encode()]
    everything += [json.dumps(each).encode() for each in (slack.messages, github.pulls)]
    everything += [
        p.read_bytes() for p in scratch.root.rglob("*") if p.is_file() and not p.is_symlink()
    ]
    for repository in (scratch.repo, github.bare):
        objects = ["git", "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
        everything.append(subprocess.check_output(objects, env=scratch.env))
    for token in (SLACK_TOKEN, GITHUB_TOKEN):
        assert not any(token.encode() in each for each in everything)


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("use ", "xoxb-" + "12345-" * 3 + "abc", " now"),
        ("(", "ghp_" + "aB3" * 12, ")"),
        ("a line\\n", "ghp_" + "aB3" * 12, "\\n"),
        ("", "sk-ant-" + "x" * 30, ""),
        ("Authorization: Bearer ", "abc123" * 4, ""),
        ("DB_PASSWORD='", "hunter22", "'"),
        ('TOKEN=\\"', "hunter22", '\\"'),
        ("api_key: ", "a1b2c3d4e5", "\nnext"),
        ("postgres://app:", "s3cret", "@db/shop"),
        ('{"password": "', "hunter-two", '"}'),
        ("api_key = '", "hunter-two", "'"),
        ("", "-----BEGIN RSA PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----", "."),
    ],
)
def test_what_is_shaped_like_a_secret_is_redacted(before, secret, after):
    assert redact(before + secret + after) == f"{before}[redacted]{after}"


def test_a_variable_is_secret_wherever_its_name_says_so(monkeypatch):
    monkeypatch.setenv("SECRET_KEY_BASE", "long-and-private")
    monkeypatch.setenv("DB_PASSWORD_FILE", "/run/keys/database")
    assert redact("long-and-private /run/keys/database") == "[redacted] /run/keys/database"


def test_ordinary_words_are_left_alone():
    text = (
        "The token: expired. sk-learn-upgrade-to-the-next-version, https://a.b:80/c, Bearer tokens"
    )
    assert redact(text) == text


PIECES = [
    'token": "',
    "token",
    "token=",
    "token: ",
    "://u:",
    "Bearer ",
    "abc123def456",
    "ghp_",
    '"',
    "'",
    "\\",
    "\n",
]
PIECES += ["@", "@here", "<", ">", "&", "!", "é", "🚨", "-----BEGIN PRIVATE KEY-----"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(st.lists(texts, max_size=4))
def test_redacted_json_is_still_json(values):
    for ascii_only in (True, False):
        assert len(json.loads(redact(json.dumps(values, ensure_ascii=ascii_only)))) == len(values)


@given(texts, st.integers(1, 80))
def test_a_quotation_fits_and_has_no_markup(text, room):
    result = quoted(text, room)
    assert len(result.removesuffix("…").encode()) <= room
    assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)|@here\b(?!…)", result)


def test_a_run_with_nothing_configured_imports_no_client(scratch):
    scratch.plan(task("a"))
    script = "import sys, baton; baton.Project().open('job').drive(); print(*sys.modules)"
    command = [sys.executable, "-c", script]
    loaded = subprocess.check_output(command, cwd=scratch.repo, env=scratch.env, text=True).split()
    assert "baton.team.snapshots" in loaded
    unwanted = (
        "slack_sdk",
        "httpx",
        "baton.team.notify",
        "baton.team.slack.",
        "baton.team.github.",
    )
    assert not [name for name in loaded if name.startswith(unwanted)]

"""No token leaves the process that was given it, and text stays text."""

import json
import random
import re
import string
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baton.agents.driver import describe_tool
from baton.agents.failures import classify
from baton.secrets import file_secrets, keys_in, mask, redact, variable_secrets
from baton.team.slack.messages import quoted
from tests.harness import eventually, task
from tests.team.fake_github import check_run
from tests.team.fakes import GITHUB_TOKEN, SLACK_TOKEN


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


def drawn(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def leaks(scratch, *keys):
    """The files of the workspace and the store, and the prompts, that hold a part of a key."""
    store = scratch.repo / ".git/baton/job"
    files = [*scratch.workspace().rglob("*"), *scratch.notes.glob("prompt.*"), *store.glob("*")]
    files += [each for name in ("reply.md", "transcript.jsonl") for each in store.rglob(name)]
    assert len([file for file in files if file.name == "transcript.jsonl"]) > 1
    parts = [part.encode() for key in keys for part in (key[:12], key[-12:])]
    return [f for f in files if f.is_file() and any(part in f.read_bytes() for part in parts)]


def test_no_key_that_is_printed_is_shown_passed_on_or_written_to_the_workspace(scratch):
    keys = [f"sk-ant-api03-{drawn(95)}", drawn(30), drawn(31), drawn(32), drawn(64)]
    scratch.commit({".gitignore": ".env\n"})
    scratch.write({".env": f"DB_PASSWORD={keys[1]}\n"})
    scratch.env["SHOP_API_KEY"] = keys[2]
    (scratch.notes / "keys").write_text(f"{' '.join(keys[:4])}\n{pem(keys[4])}\n")
    agent = scratch.agent("""keys=$(cat $NOTES/keys); echo "$keys" >&2; case $T.$N in
      a.1) touch red; ok "$keys" ;;
      a.2) rm red; work; echo "$keys" ;;
      b.1) exit 1 ;;
      b.2) baton andon raise --reason "$keys" > /dev/null; handoff blocked "$keys" ;;
    esac""")
    # The excerpt of the check's output cuts its line in the middle of the first key.
    check = "! test -e red || { printf %280s; cat $NOTES/keys; false; }"
    agents = {"scripted": agent | {"env": {"MODEL_TOKEN": keys[3]}}}
    scratch.configure(copy=[".env"], check=check, agents=agents)
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    done = scratch.run(code=None)
    assert scratch.turns() == ["a.1", "a.2", "b.1", "b.2"]
    assert all("[redacted]" in scratch.prompt(turn) for turn in ("a.2", "b.1", "b.2"))
    shown = [done, scratch.baton("inbox"), scratch.baton("tail", "job", "b")]
    (scratch.notes / "prompt.shown").write_text("".join(d.stdout + d.stderr for d in shown))
    # The store has a copy of baton.toml, where the user wrote that one.
    assert [file.name for file in leaks(scratch, keys.pop(3))] == ["store.db"]
    assert leaks(scratch, *keys) == []


def test_a_key_is_masked_before_a_long_error_is_cut(scratch):
    body = drawn(64)
    (scratch.notes / "key").write_text(pem("\n".join([body] * 50)))
    scratch.agent("cat $NOTES/key >&2; printf '\\n%2000s\\n' failed >&2; exit 1")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert leaks(scratch, body) == []


def test_a_key_is_masked_before_what_a_driver_reports_is_cut(monkeypatch):
    key = drawn(40)
    monkeypatch.setenv("CUT_API_KEY", key)
    assert key[:10] not in describe_tool("shell", " " * 480 + key)
    assert key[-10:] not in classify(key + "." * 3980).error


def test_no_key_in_a_rounds_return_reaches_the_board_or_the_next_round(scratch):
    key = f"ghp_{drawn(36)}"
    scratch.agent(rf"returns autopilot complete none '\nGoal: Use {key}\nRemember: It is {key}.'")
    scratch.board(
        '[lines.x]\nend_node = "b"\nnodes.a = {task = "A", next_on_done = "b"}\nnodes.b.task = "B"'
    )
    scratch.run()
    assert "It is [redacted]." in scratch.prompt("b.1")
    assert leaks(scratch, key) == []


def test_a_setting_that_is_only_one_of_the_runs_own_names_is_not_masked(scratch):
    head = scratch.commit({".gitignore": ".env\n"})
    scratch.write({".env": f"RELEASE={head}\nDB_PASSWORD=payments-service\n"})
    scratch.env["SONAR_PROJECT_KEY"] = "checkout-page"
    scratch.configure(copy=[".env"])
    scratch.agent("returns autopilot complete")
    scratch.board(
        '[lines.payments-service]\nend_node = "checkout-page"\nnodes.checkout-page.task = "A"'
    )
    scratch.run()
    assert scratch.turns() == ["checkout-page.1"]


def test_a_copied_setting_that_names_the_commit_leaves_the_turn_its_commit(scratch):
    head = scratch.commit({".gitignore": ".env\n"})
    scratch.write({".env": f"RELEASE={head}\n"})
    scratch.configure(copy=[".env"])
    scratch.agent("ok")
    scratch.plan(task("a"))
    scratch.run()


def test_a_planners_prose_loses_a_key_but_keeps_its_examples_and_commands(scratch):
    key, example = f"ghp_{drawn(36)}", "ghp_" + "x" * 36
    scratch.env["TEST_PASSWORD"] = "only-for-the-tests"
    check = "test only-for-the-tests = $(echo only-for-the-)tests"
    planned = [{"name": "a", "scopedGoal": f"Use {key}, reject {example}", "checks": [check]}]
    scratch.agent(f"""case $T.$N in
      root.1) echo {key} > .orchestrate/job/notes.md; add_tasks '{json.dumps(planned)}' ;;
      root.*) ok ;;
      *) cp .orchestrate/job/notes.md $NOTES; work ;;
    esac""")
    scratch.kickoff()
    assert (scratch.notes / "notes.md").read_text() == "[redacted]\n"
    assert f"Use [redacted], reject {example}" in scratch.prompt("a.1")
    assert check in (scratch.workspace() / "plan.json").read_text()
    assert leaks(scratch, key) == []


def pem(body):
    return f"-----BEGIN EC PRIVATE KEY-----\n{body}\n-----END EC PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("a GitHub token", f"ghp_{drawn(36)}"),
        ("a GitHub token", f"github_pat_{drawn(22)}_{drawn(59)}"),
        ("an Anthropic key", f"sk-ant-api03-{drawn(95)}"),
        ("an OpenAI key", f"sk-proj-{drawn(120)}"),
        (
            "a Slack token",
            f"xoxb-{drawn(12, string.digits)}-7204817592-{drawn(24)}",
        ),
        ("an AWS access key", "AKIA" + drawn(16, string.ascii_uppercase)),
        ("a private key", pem(f"{drawn(64)}\n{drawn(7)}=")),
        ("a private key", pem(f"{drawn(64)}\n{drawn(7)}=").replace("\n", "\\n")),
    ],
)
def test_a_real_key_is_found_and_its_kind_named(kind, key):
    assert list(keys_in(f'key = "{key}"\n')) == [(kind, key)]
    assert mask(f'key = "{key}"\n') == 'key = "[redacted]"\n'


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "ghp_" + "aB3" * 12,
        "sk-ant-api03-your-key-goes-here",
        "sk-SK-Slovak-locale-of-the-date-picker",
        "xoxb-not-a-real-token",
        "ASIAPACIFICREGIONSUM",
        f"sha512-{drawn(20)}/AKIA{drawn(60, string.ascii_uppercase)}",
        'if line == "-----BEGIN PRIVATE KEY-----":',
        pem("..."),
        f"eyJ{drawn(20)}.eyJ{drawn(30)}.{drawn(43)}",
    ],
)
def test_an_example_or_a_likeness_is_not_taken_for_a_key(text):
    assert not list(keys_in(text))


def test_only_the_secret_values_of_a_file_of_settings_are_found():
    text = f"""
        PORT=8000
        API_URL=https://api.shop.test/v1
        export SESSION_SECRET="{drawn(20)}"  # rotate it
        DATABASE_URL=postgres://app:{drawn(14)}@db/shop
        TEST_URL=postgres://postgres:postgres@localhost/test
        NEXT_PUBLIC_MAP_KEY={drawn(21)}
        TLS_KEY=/etc/shop/server.key
        JWT_SECRET=change-me-in-production
        OTHER_TOKEN=${{SESSION_SECRET}}
        //registry.shop.test/:_authToken={drawn(22)}
        {{"apiKey": "{drawn(23)}", "region": "europe-north-1"}}
    """
    assert dict(file_secrets(text)) == {
        "SESSION_SECRET": drawn(20),
        "DATABASE_URL": drawn(14),
        "_authToken": drawn(22),
        "apiKey": drawn(23),
    }
    assert file_secrets(f"{drawn(32)}\n") == [("a key file", drawn(32))]
    assert file_secrets(r'MAIL_PWD="red \"horse\" stable"') == [
        ("MAIL_PWD", r"red \"horse\" stable")
    ]


def test_a_secret_variable_is_found_by_its_name():
    variables = {"MY_API_KEY": drawn(20), "GH_TOKEN": drawn(6), "A_KEY": "short", "ID": drawn(30)}
    assert dict(variable_secrets(variables)) == {"MY_API_KEY": drawn(20), "GH_TOKEN": drawn(6)}


def test_masking_leaves_code_that_only_speaks_of_secrets():
    text = 'login(password="hunter22") at postgres://postgres:postgres@localhost, token=next_token'
    assert mask(text) == text


@pytest.mark.parametrize(
    "piece", ["sk-", "eyJ-", "a=", 'a="', " ", "-", "://a:", "SECRET", "xoxb-1-", "T/B", "A"]
)
def test_no_text_takes_quadratic_time(piece):
    # Quadratic work on this much text would outlast the test's time limit many times over.
    for start in ("", "-----BEGIN PRIVATE KEY-----", "hooks.slack.com/services/", "xapp-1-"):
        text = start + piece * (150_000 // len(piece))
        assert len(redact(text)) <= 2 * len(text)
        assert not list(keys_in(text))
        assert len(file_secrets(text)) <= len(text)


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
        "baton.team.forges",
    )
    assert not [name for name in loaded if name.startswith(unwanted)]

"""`baton comment`, from a terminal and from an agent."""

from tests.harness import eventually, task
from tests.team.fakes import SLACK_TOKEN


def comment(scratch, *args, **options):
    return scratch.json("comment", "--workspace", "job", *args, **options)["delivery"]


def test_a_required_comment_survives_an_outage_and_a_restart(scratch, slack):
    scratch.agent("await go; work")
    scratch.plan(task("a"))
    engine = scratch.start()
    eventually(lambda: slack.texts("*a* working"))
    slack.down = True
    assert comment(scratch, "by the way") == "failed"
    assert comment(scratch, "must arrive", "--criticality", "required", "--task", "a") == "queued"
    engine.kill()
    engine.wait()
    slack.down = False
    scratch.signal("go")
    scratch.run()
    eventually(lambda: not scratch.processes())
    assert slack.texts("💬") == ["💬 *operator* on a: must arrive"]
    assert scratch.attention().count("Slack cannot be reached") == 1


def test_a_comment_needs_no_engine_and_stays_in_its_thread(scratch, slack):
    scratch.plan(task("a"))
    scratch.run()
    eventually(lambda: not scratch.processes())
    thread = slack.messages[0]["ts"]
    assert (
        comment(scratch, f"it is {SLACK_TOKEN}", "--sender", "Fox", "--thread-ts", thread) == "sent"
    )
    assert slack.texts("💬") == ["💬 *Fox*: it is [redacted]"]
    outside = scratch.root / "private.txt"
    outside.write_text("mine")
    (scratch.workspace() / "link.txt").symlink_to(outside)
    refused = {
        "2,048": ["x" * 2049],
        "empty": [" "],
        "no task": ["hello", "--task", "zebra"],
        "not the run's thread": ["hello", "--thread-ts", "1.2"],
        "outside the workspace": ["--file", scratch.workspace() / "link.txt"],
    }
    for cause, args in refused.items():
        assert cause in scratch.baton("comment", "--workspace", "job", *args, code=2).stderr

    flag = scratch.root / "home/.orchestrate/operator-mode"
    flag.parent.mkdir()
    flag.touch()
    flag.chmod(0o644)
    scratch.baton("comment", "--workspace", "job", "--file", outside, code=2)
    flag.chmod(0o600)
    assert comment(scratch, "--file", outside, "--thread-ts", "1.2") == "sent"
    assert slack.uploads == {"private.txt": b"mine"}
    assert [m["thread_ts"] for m in slack.messages if "💬" in m["text"]] == [thread, "1.2"]


def test_a_sandboxed_agent_can_comment_and_upload(scratch, slack):
    scratch.agent(r"""mkdir -p .orchestrate/job
      printf '\377PNG API_KEY=abcdef123456\n' > .orchestrate/job/shot.png
      baton comment --file .orchestrate/job/shot.png --comment 'the new page' >&2 || exit 1
      baton comment --file README.md 2> $NOTES/refusal
      work""")
    scratch.plan(task("a"))
    scratch.run()
    eventually(lambda: slack.texts("💬 *a*: the new page"))
    assert slack.uploads == {"shot.png": b"\xffPNG API_KEY=[redacted]\n"}
    assert "outside the workspace" in (scratch.notes / "refusal").read_text()
    eventually(lambda: not list(scratch.repo.glob(".git/baton/job/agent-mail/*")))


def test_without_slack_a_comment_goes_to_the_attention_log(scratch):
    scratch.plan(task("a"))
    scratch.run()
    assert comment(scratch, "- a note") == comment(scratch, "-", stdin="piped\n") == "logged"
    assert "comment from operator: - a note" in scratch.attention()
    assert "comment from operator: piped" in scratch.attention()

"""The run's thread, through the real slack_sdk against a fake that enforces Slack's limits."""

import json
import time
from contextlib import closing
from itertools import pairwise

from baton.api.project import Project
from baton.store.database import Store
from baton.team.reader import Reader
from baton.team.slack.mirror import SlackMirror
from baton.team.slack.thread import posting_lock
from baton.views.links import task_url
from tests.harness import eventually, task

ASKS = "if grep -q 'use blue' $NOTES/prompt.$T.$N; then work; else handoff blocked; fi"


def quiet(scratch):
    eventually(lambda: not scratch.processes(), "the engine and its updater to exit")


def deliver_quickly(scratch, monkeypatch):
    """Take the updater's place, on a clock that skips every wait. The fake keeps the same clock."""
    run = Project(scratch.repo).open("job")
    for name in ("SLACK_BOT_TOKEN", "SLACK_API_URL"):
        monkeypatch.setenv(name, scratch.env[name])
    with posting_lock(run.home, lambda: False), closing(Store.open(run.home.database)) as store:
        clock, skipped, commands = time.time, [0.0], []
        monkeypatch.setattr(time, "time", lambda: clock() + skipped[0])
        mirror, reader = (
            SlackMirror(run.home, run.repo, commands.append, listens=False),
            Reader(store),
        )
        mirror.plan(reader, now=True)
        while mirror.backlog or mirror.owes_comments:
            skipped[0] += mirror.step(reader, now=True)
    return commands


def test_a_task_has_one_message_in_the_thread_edited_in_place(scratch, slack):
    scratch.agent("await go; work")
    scratch.plan(task("a"), summary="Paint the shed")
    engine = scratch.start()
    eventually(lambda: slack.texts("*a* working"))
    scratch.signal("go")
    assert engine.wait() == 0
    quiet(scratch)
    kickoff, status, ending = slack.messages
    assert (kickoff["text"], kickoff["username"]) == ("job: Paint the shed", "Dana's bot")
    assert {status["thread_ts"], ending["thread_ts"]} == {kickoff["ts"]}
    assert "*a* done, author claims unit-test-verified" in status["text"]
    assert "1 file changed, 1 insertion(+)" in status["text"]
    page = task_url(scratch.repo / ".git", "job", "a")
    assert status["text"].endswith(f"\n<{page}|scripted · {scratch.state()['a']['agentId']}>")
    assert scratch.state()["a"]["slackTs"] == status["ts"]
    assert "job: done" in ending["text"]
    scratch.run()
    quiet(scratch)
    assert len(slack.messages) == 3


def test_a_line_has_one_message_for_all_its_rounds(scratch, slack):
    scratch.agent("echo $N > $T.txt; returns autopilot complete")
    scratch.board("""
        [lines.code]
        goal = "Write it"
        end_node = "two"
        nodes.one = {owner = "code", task = "First", next_on_done = "two"}
        nodes.two = {owner = "code", task = "Second"}
    """)
    scratch.run()
    quiet(scratch)
    [status] = slack.texts("*code*")
    assert "done at two, round 2" in status
    assert f"\n<{task_url(scratch.repo / '.git', 'job', 'code')}|scripted" in status


def test_kickoff_takes_the_dispatchers_name_from_slack(scratch, slack):
    scratch.agent("signal planning; await never")
    assert scratch.json("kickoff", "job: Paint")["dispatcherFirstName"] == "Dana"
    scratch.await_signal("planning")
    assert "who started this run, is Dana." in scratch.prompt("root.1")


def test_kickoff_goes_on_without_a_name_when_slack_hangs(scratch, slack):
    slack.answering.clear()
    scratch.agent("signal planning; await never")
    assert scratch.json("kickoff", "job: Paint")["dispatcherFirstName"] is None
    scratch.await_signal("planning")
    assert "who started this run" not in scratch.prompt("root.1")
    slack.answering.set()
    assert eventually(lambda: slack.messages)[0]["username"] == "Dana's bot"


def test_a_hundred_tasks_stay_within_the_limits(scratch, slack, monkeypatch):
    slack.faults["chat.postMessage"] = [2]
    scratch.plan(*(task(f"t{n}") for n in range(100)))
    scratch.run()
    eventually(lambda: slack.texts("job: done"), "the updater to bring the ending")
    deliver_quickly(scratch, monkeypatch)
    assert len(slack.texts("* done")) == 100
    assert len(slack.messages) == 102
    assert len(slack.calls["chat.update"]) < 100
    assert not slack.violations


def test_a_required_comment_is_tried_on_its_schedule_and_then_reported(scratch, slack, monkeypatch):
    scratch.plan(task("a"))
    scratch.run()
    quiet(scratch)
    slack.down = True
    slack.calls.clear()
    args = ("hello", "--criticality", "required", "--workspace", "job")
    scratch.baton("comment", *args, env={"SLACK_BOT_TOKEN": ""})
    commands = deliver_quickly(scratch, monkeypatch)
    waits = [later - at for at, later in pairwise(slack.calls["chat.postMessage"])]
    assert all(wait >= least for wait, least in zip(waits, (1, 5, 30, 300, 1800), strict=True))
    assert "did not reach Slack" in commands[-1].message


def test_agent_text_pings_nobody_and_fits(scratch, slack):
    pings = "<!channel> <@U1> <!subteam^S1> @here"
    scratch.agent(f"""case $T.$N in
      root.1) set_plan summary '"{pings} {"&" * 5000}"'; set_plan questions '["{pings}?"]'
              baton comment '{pings}' >&2; await seen; ok ;;
    esac""")
    scratch.baton("kickoff", f"job: {pings}", "--dispatcher-name", "Fox")
    eventually(lambda: slack.texts("💬 *root*"))
    scratch.signal("seen")
    eventually(lambda: slack.texts("*q1*") and slack.texts("&amp;&amp;"))
    assert len(slack.texts("&lt;!channel&gt; &lt;@U1&gt;")) == 3
    for message in slack.messages:
        assert "<" not in message["text"].replace("<@UDANA>", "")
        assert "@here" not in message["text"]
        assert (message["parse"], message["link_names"]) == ("none", False)
        assert message["username"] == "Fox's bot"


def test_only_the_dispatchers_reply_answers_a_question(scratch, slack):
    slack.page = 2
    scratch.agent(ASKS)
    scratch.plan(task("a"))
    scratch.run(code=1)
    quiet(scratch)
    scratch.baton("resume")
    assert slack.texts("*a* needs you")
    assert slack.texts("*q1* a: It handed off as blocked.")
    slack.say("USTRANGER", "q1 drop")
    slack.say("UDANA", "<@USTRANGER> let me do that")
    slack.say("UDANA", "use blue &amp; see <https://example.com/a>")
    eventually(lambda: slack.texts("job: done"))
    assert "use blue & see https://example.com/a" in scratch.prompt("a.2")
    assert slack.texts("Only the dispatcher") and slack.texts("q1 is answered")
    quiet(scratch)


def test_a_foreground_run_picks_up_the_replies_that_came_meanwhile(scratch, slack):
    scratch.env["BATON_SLACK_USERS"] = "UFOX, UWALTER"
    scratch.agent(ASKS)
    scratch.plan(task("a"), task("b"))
    scratch.run("--exit-on-all-done", code=1)
    quiet(scratch)
    for text in ("use blue", "`q1`: use blue", "Q2 drop", "q9 hello"):
        slack.say("UFOX", text)
    scratch.run()
    assert sorted(row["status"] for row in scratch.state().values()) == ["handed-off", "pruned"]
    eventually(lambda: slack.texts("Several questions") and slack.texts("no open question q9"))


def test_the_siren_is_the_andon(scratch, slack):
    scratch.agent("await $T; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    engine = scratch.start()
    eventually(slack.texts)
    slack.say("UFOX", ":rotating_light: ANDON RAISED: an old reason")
    slack.say("UFOX", f"🚨 ANDON RAISED by Fox: main is on fire{'!' * 600}")
    slack.sirens.append("UFOX")
    reason = eventually(
        lambda: "Andon raised" in scratch.attention() and scratch.json("status", "job")["andon"]
    )
    assert reason.startswith("main is on fire") and len(reason) == 500
    scratch.signal("a")
    scratch.signal("b")
    eventually(lambda: "Andon" in scratch.tasks()["b"]["why"])
    slack.sirens.clear()
    assert engine.wait() == 0


def test_an_andon_from_the_terminal_shows_in_slack_with_no_engine(scratch, slack):
    scratch.agent("handoff blocked")
    scratch.plan(task("a"))
    scratch.run(code=1)
    scratch.baton("andon", "raise", "--reason", "bad base", "--workspace", "job")
    eventually(lambda: slack.sirens and slack.texts("🚨 ANDON RAISED by operator: bad base"))
    scratch.baton("andon", "clear", "--note", "mended", "--workspace", "job")
    eventually(lambda: not slack.sirens and slack.texts("ANDON CLEARED by operator. mended"))


def test_a_slack_that_hangs_holds_nothing_up(scratch, slack):
    slack.answering.clear()
    scratch.plan(task("a"))
    scratch.run()
    assert "a.txt" in scratch.files()
    assert "Slack" not in scratch.attention(), "the run waited for a call to time out"
    slack.answering.set()
    eventually(lambda: slack.texts("*a* done"))


def test_a_wrong_channel_is_one_entry_and_the_run_goes_on(scratch, slack):
    scratch.plan(task("a"), task("b"))
    scratch.run("--slack-channel", "C404")
    scratch.run()
    quiet(scratch)
    [entry] = scratch.attention().splitlines()
    assert "channel_not_found" in entry and "invite the app" in entry


def test_the_plugins_thread_is_carried_on(scratch, slack):
    thread, old = slack.say("UBOT", "job: theirs"), slack.say("UBOT", "a is pending")
    tasks = task("a", slackTs=old), task("b", slackTs="1.000001")
    scratch.plan(*tasks, slackKickoffRef={"channel": "C1", "ts": thread})
    scratch.run()
    quiet(scratch)
    assert slack.texts()[0] == "job: theirs"
    assert "*a* done" in slack.texts()[1]
    assert len(slack.texts("*b* done")) == 1


def test_a_planner_cannot_move_the_run_to_another_channel(scratch, slack):
    scratch.agent("""case $T.$N in
      root.1) set_plan slackChannel '"C2"'; set_plan syncStateToGit true
              add_tasks '[{"name": "a"}]'; ok ;;
      root.*) ok ;;
      *) work ;;
    esac""")
    scratch.kickoff()
    quiet(scratch)
    plan = json.loads((scratch.workspace() / "plan.json").read_text())
    assert plan["slackKickoffRef"] == {"channel": "C1", "ts": slack.messages[0]["ts"]}
    assert "syncStateToGit" not in plan


def test_a_token_needs_a_channel_and_a_channel_needs_a_token(scratch):
    token = {"SLACK_BOT_TOKEN": "dummy", "SLACK_API_URL": "http://127.0.0.1:9"}
    assert "--slack-channel" in scratch.baton("kickoff", "job: x", env=token, code=2).stderr
    scratch.plan(task("a"))
    assert scratch.run("--slack-channel", "C1").stderr.count("Slack") == 1

"""Single turns against a cloud and a remote that misbehave."""

import time

import psutil
import pytest
from msgspec.structs import replace

from tests.agents.supervised import running, wait_until
from tests.cursor_cloud.fake import KEY, Refusal


def does(command, *, obeys=True, push=""):
    def work(run):
        run.agent.sh(run.preamble if obeys else ":")
        run.tool(command)
        run.agent.push(push)
        run.requests += 1
        return "done"

    return work


def said(turn):
    return [(each.kind, each.text) for each in turn.transcript() if each.kind != "log"]


def test_a_request_whose_answer_is_lost_starts_one_run(start, stage, cloud):
    cloud.work = does("echo x >> file")
    cloud.faults["create_agent"] = [Refusal(503), Refusal(late=True)]
    cloud.faults["create_run"] = [Refusal(502, late=True)]
    first = start().outcome()
    second = start(session=first.session).outcome()
    assert (first.failure, second.failure) == (None, None)
    assert (len(cloud.agents), len(cloud.runs)) == (1, 2)
    assert (stage.checkout / "file").read_text() == "x\nx\n"


def test_a_turn_that_never_learned_of_its_run_leaves_it_to_the_retry(start, stage, cloud):
    cloud.work = does("echo x >> file")
    cloud.faults["create_agent"] = [Refusal(late=True)]
    cloud.faults["get_agent"] = [Refusal()]
    assert start().outcome().failure.mode == "network-drop"
    retry = start().outcome()
    assert (retry.message, retry.usage.output_tokens, len(cloud.runs)) == ("done", 50, 1)
    assert (stage.checkout / "file").read_text() == "x\n"
    assert cloud.branches() == ["main"]


def test_work_that_could_not_be_fetched_is_not_paid_for_again(start, stage, cloud):
    away = cloud.remote.with_name("away")

    def work(run):
        does("echo x >> file")(run)
        (cloud.remote / "HEAD").rename(away)
        return "done"

    cloud.work = work
    first = start().outcome()
    assert "through the remote" in first.failure.error
    away.rename(cloud.remote / "HEAD")
    second = start(session=first.session).outcome()
    assert (second.failure, second.message, len(cloud.runs)) == (None, "done", 1)
    assert (first.usage + second.usage).output_tokens == 50
    assert (stage.checkout / "file").read_text() == "x\n"


def test_a_rejoined_run_does_not_answer_a_turn_with_another_start(start, stage, cloud):
    cloud.work = does("cat news >> file")
    (stage.checkout / "news").write_text("old\n")
    cloud.faults["get_run"] = [Refusal(401, "unauthorized")]
    assert start().outcome().failure.mode == "setup"
    (stage.checkout / "news").write_text("new\n")
    assert start().outcome().failure is None
    assert (stage.checkout / "file").read_text() == "old\nnew\n"
    assert len(cloud.agents) == 1


def test_a_turn_whose_outcome_was_lost_gives_it_again_for_nothing(start, stage, cloud):
    cloud.work = does("echo x >> file; mkdir .orchestrate; echo plan > .orchestrate/plan")
    first = start(attempt="same").outcome()
    stage.git("clean", "-qdf")
    second = start(attempt="same").outcome()
    assert (second.message, second.usage, second.session) == ("done", first.usage, first.session)
    assert (stage.checkout / "file").read_text() == "x\n"
    assert (stage.checkout / ".orchestrate/plan").read_text() == "plan\n"
    assert (len(cloud.runs), cloud.branches()) == (1, ["main"])


def test_a_bridge_that_has_lost_its_supervisor_does_not_cancel(start, stage, cloud):
    cloud.work = lambda run: str(run.cancelled.wait())
    turn = start(sandbox="off")
    wait_until(lambda: cloud.calls["stream"])
    [bridge] = psutil.Process(turn.process.pid).children()
    turn.process.kill()
    turn.process.wait()
    bridge.terminate()
    wait_until(lambda: not running(stage.checkout))
    assert cloud.runs[0].active


def test_a_dropped_stream_resumes_with_nothing_lost_or_repeated(start, cloud):
    def work(run):
        run.say("a\u2028b")
        run.tool("echo 1")
        wait_until(lambda: cloud.resumed)
        run.tool("echo 2")
        return "done"

    cloud.work, cloud.events_per_connection = work, 4
    cloud.faults["stream"] = [Refusal(503, "stream_unavailable")]
    turn = start()
    assert turn.outcome().message == "done"
    tools = [("tool", f"run_terminal_cmd: echo {n}") for n in (1, 2)]
    assert said(turn) == [("text", "a\u2028b"), *tools, ("text", "done")]


def test_without_a_stream_the_run_is_polled(start, cloud):
    cloud.work = lambda run: wait_until(lambda: cloud.calls["get_run"] > 1) and "done"
    cloud.faults["stream"] = [Refusal(410, "stream_expired")]
    cloud.faults["get_run"] = [Refusal(429, "rate_limit_exceeded")]
    cloud.faults["usage"] = [Refusal(403, "feature_unavailable")]
    outcome = start().outcome()
    assert (outcome.failure, outcome.message, cloud.calls["stream"]) == (None, "done", 1)
    assert outcome.usage.input_tokens is None


def test_a_refused_turn_keeps_its_session_and_leaves_no_branch(start, cloud):
    session = start().outcome().session
    cloud.faults["create_run"] = [
        Refusal(429, "rate_limit_exceeded", headers={"Retry-After": "60"})
    ]
    before = time.time()
    outcome = start(session=session).outcome()
    assert (outcome.failure.mode, outcome.session) == ("rate-limit", session)
    assert before + 60 <= outcome.failure.resets_at <= time.time() + 60
    assert cloud.branches() == ["main"]


def test_the_key_is_kept_out_of_an_error_that_quotes_it(start, stage, agent, cloud):
    wrong = f"{KEY}-revoked"
    turn = start(agent=replace(agent, env={**agent.env, "CURSOR_API_KEY": f"{wrong}\n"}))
    failure = turn.outcome().failure
    assert failure.mode == "setup"
    assert "401 unauthorized: Invalid API key in Bearer [redacted]" in failure.error
    assert cloud.branches() == ["main"]


def test_a_remote_that_refuses_the_push_starts_nothing(start, cloud):
    hook = cloud.remote / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho branch names must start with feature/; exit 1")
    hook.chmod(0o755)
    failure = start().outcome().failure
    assert (failure.mode, cloud.runs) == ("setup", [])
    assert "must start with feature/" in failure.error


def test_work_on_a_branch_of_the_agents_own_comes_back_and_that_branch_stays(start, stage, cloud):
    (stage.checkout / "old").write_text("x")
    cloud.work = does("git checkout -b cursor/mine; git mv old 'néw file'; chmod +x n*")
    assert start().outcome().failure is None
    assert not (stage.checkout / "old").exists()
    assert (stage.checkout / "néw file").stat().st_mode & 0o100
    assert cloud.branches() == ["cursor/mine", "main"]


@pytest.mark.parametrize("edits", ["mine", "theirs"])
def test_an_agent_that_ignores_its_new_start_undoes_nothing(start, stage, cloud, edits):
    session = start().outcome().session
    (stage.checkout / "theirs").write_text("merged\n")
    cloud.work = does(f"echo stale > {edits}", obeys=False, push="--force")
    failure = start(session=session).outcome().failure
    assert (stage.checkout / "theirs").read_text() == "merged\n"
    if edits == "mine":
        assert (failure, cloud.branches()) == (None, ["main"])
        assert (stage.checkout / "mine").exists()
    else:
        assert f"in theirs. Its work is left on {cloud.branches()[0]} on origin" in failure.error

"""One turn, with agents that misbehave in each way that a real one has."""

import json
import shutil
import sys
import time

import pytest

from baton.model.config import AgentConfig
from baton.runners.conversation import MESSAGE_LIMIT
from tests.agents.supervised import running, wait_until

RESULT = json.dumps({"type": "result", "subtype": "success", "result": "all done"})


def streaming(script):
    """A stand-in for an agent with a JSON stream."""
    return AgentConfig("claude", ["sh", "-c", script])


def test_stdin_is_the_prompt_stdout_the_reply_and_stderr_the_log(stage, shell, sandbox):
    prompt = "-n '$(x)' \"中文\"\r\n" * 70_000
    agent = shell('cat > got; echo "using $BATON_MODEL" >&2; printf "one\\ntwo"')
    turn = stage.start(agent, prompt, sandbox=sandbox, model="small")
    outcome = turn.outcome()
    assert (outcome.message, outcome.failure, outcome.session) == ("one\ntwo", None, None)
    assert (stage.checkout / "got").read_bytes() == prompt.encode()
    entries = {(entry.kind, entry.text) for entry in turn.transcript() if entry.at > 0}
    assert entries == {("log", "using small"), ("text", "one"), ("text", "two")}
    assert outcome.last_activity.text == "two"


def test_the_transcript_can_be_followed_while_the_agent_works(stage, shell):
    turn = stage.start(shell("echo working >&2; sleep 600"))
    assert wait_until(turn.transcript)[0].text == "working"
    assert turn.cancel().last_activity.text == "working"


@pytest.mark.parametrize(
    ("script", "mode"),
    [
        ("exit 75", "rate-limit"),
        ("exit 1", "unknown"),
        ("exit 137", "oom"),
        ("kill -9 $$", "unknown"),
        ("echo '401 Unauthorized' >&2; kill -15 $$", "unknown"),
        ("echo 'out of memory' >&2; kill -9 $$", "oom"),
        ("echo 'Error: read ECONNRESET' >&2; exit 1", "network-drop"),
        ("echo 'Error: read ECONNRESET' >&2", None),
    ],
)
def test_how_a_command_ends_decides_its_failure_mode(stage, shell, sandbox, script, mode):
    failure = stage.run(shell(script), sandbox=sandbox).failure
    assert (failure and failure.mode) == mode


def test_a_rate_limit_carries_its_reset_time(stage, shell):
    before = time.time()
    failure = stage.run(shell("echo 'quota used up, try again in 2 hours' >&2; exit 75")).failure
    assert before + 7200 <= failure.resets_at <= time.time() + 7200


@pytest.mark.parametrize("fault", ["missing", "not executable", "no interpreter"])
def test_a_program_that_cannot_start_is_a_setup_failure(stage, sandbox, fault):
    path = stage.root / "agent"
    if fault != "missing":
        path.write_text("#!/no/such/shell\n")
        path.chmod(0o644 if fault == "not executable" else 0o755)
    failure = stage.run(AgentConfig("command", [str(path)]), sandbox=sandbox).failure
    assert failure.mode == "setup"
    assert str(path) in failure.error


def test_silence_ends_a_turn(stage, shell):
    failure = stage.run(shell("sleep 600"), silence=0.1).failure
    assert (failure.mode, failure.error) == ("unknown", "the agent was silent for 0.1 s")


def test_a_cancelled_agent_may_tidy_up(stage, shell, sandbox):
    agent = shell("trap 'sleep 0.1; echo saved; exit' TERM; sleep 600 & touch ready; wait")
    turn = stage.start(agent, sandbox=sandbox)
    wait_until((stage.checkout / "ready").exists)
    assert turn.cancel().message == "saved\n"
    assert not running(stage.checkout)


def test_a_result_is_taken_from_an_agent_that_never_exits(stage):
    outcome = stage.run(streaming(f"echo '{RESULT}'; sleep 600"))
    assert (outcome.message, outcome.failure) == ("all done", None)
    assert not running(stage.checkout)


def test_a_reply_is_taken_though_a_child_holds_stdout(stage, shell, sandbox):
    outcome = stage.run(shell("sleep 600 & echo all done"), sandbox=sandbox)
    assert (outcome.message, outcome.failure) == ("all done\n", None)
    assert not running(stage.checkout)


def test_noise_among_events_is_passed_over(stage):
    noise = """echo banner; echo '{not json'; echo '{"type": "assistant", "message": 3}'"""
    noise += """; echo '{"type": "assistant", "message": {"content": [], "usage": 3}}'"""
    assert stage.run(streaming(f"{noise}; printf '{RESULT}'")).message == "all done"


def test_a_stream_that_ends_without_a_result_is_no_success(stage):
    assert stage.run(streaming("true")).failure.mode == "unknown"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has subreapers")
def test_orphans_that_exit_do_not_linger_as_zombies(stage, shell):
    script = "(true & echo $! > pid); while kill -0 $(cat pid) 2>/dev/null; do sleep 0.01; done"
    assert stage.run(shell(script), timeout=30).failure is None


def test_a_long_reply_is_whole_on_disk_and_cut_visibly(stage, shell):
    turn = stage.start(shell("echo first; yes 中文 | head -n 500000; echo last"))
    message = turn.outcome().message
    assert message.startswith("first\n")
    assert message.endswith("last\n")
    assert "bytes cut" in message
    assert len(message.encode()) < MESSAGE_LIMIT + 1000
    assert (turn.folder / "reply.md").stat().st_size == 11 + 7 * 500_000


@pytest.mark.parametrize(
    ("kind", "flood", "log"),
    [
        ("command", "yes | head -c 1000000000", "reply.md"),
        ("command", "head -c 200000000 /dev/zero >&2", "stderr.log"),
        ("claude", f"head -c 200000000 /dev/zero; echo; echo '{RESULT}'", "stdout.log"),
        ("claude", f"yes '{{x' | head -c 200000000; echo; echo '{RESULT}'", "stdout.log"),
    ],
    ids=["lines", "one line on stderr", "one line among events", "lines among events"],
)
def test_a_flood_goes_to_disk_and_leaves_memory_flat(stage, kind, flood, log):
    turn = stage.start(AgentConfig(kind, ["sh", "-c", flood]))
    try:
        assert turn.outcome().failure is None
        assert turn.growth_mb() < 50
        assert (turn.folder / log).stat().st_size >= 200_000_000
        assert (turn.folder / "transcript.jsonl").stat().st_size < 5_000_000
    finally:
        shutil.rmtree(turn.folder)

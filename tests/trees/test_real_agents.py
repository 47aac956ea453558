"""Whole runs on the real Claude Code and Codex programs, against a scripted model on loopback."""

import re
import shlex

import pytest

from tests.harness import task
from tests.real.conftest import model, real  # noqa: F401
from tests.real.scripted_model import Fail, Hang, Run, Say
from tests.real.steps import steps

pytestmark = pytest.mark.real
SUCCESS = "## Status\nsuccess\n\n## Verification\nunit-test-verified\n"


@pytest.fixture
def use(scratch, real):  # noqa: F811
    def use(settings, *agents):
        scratch.env = real.env
        (scratch.repo / "baton.toml").write_text(f"{settings}\n{real.toml(*agents)}")

    return use


def act(conversation, command, message=SUCCESS):
    return Say(message) if conversation.results else Run(command)


def publish(conversation, *tasks):
    edit = f"import json, os; p = os.environ['BATON_PLAN']; d = json.load(open(p)); d['tasks'] = {list(tasks)}; json.dump(d, open(p, 'w'))"  # noqa: E501
    return act(conversation, f"python -c {shlex.quote(edit)}", "Published.")


def test_claude_code_and_codex_complete_one_run_together(scratch, use, model):  # noqa: F811
    use(
        'agent = "claude"\ncheck = "! grep -s wrong api.txt"\n[roles.verifier]\nagent = "codex"',
        *("claude", "codex"),
    )

    def script(conversation):
        said, woken = conversation.text, "This is Baton, with your next turn" in conversation.prompt
        if "You are the root planner" in said:
            return (
                Say(SUCCESS)
                if woken
                else publish(
                    conversation,
                    task("api", agent="codex"),
                    task("page"),
                    task("docs", type="subplanner", agent="codex"),
                    task("verify-page", type="verifier", verifies="page"),
                )
            )
        if "You are a subplanner" in said:
            return Say(SUCCESS) if woken else publish(conversation, task("guide"))
        if "You are a verifier" in said:
            if not conversation.results:
                return Run("cat page.txt")
            right = "right" in conversation.results[0]
            return Say(f"## Verification\n{'unit-test-verified' if right else 'verifier-failed'}")
        name = re.search(r"# Your task: (\S+)", said)[1]
        first_try = name in ("api", "page") and not woken
        return act(conversation, f"echo {'wrong' if first_try else 'right'} > {name}.txt")

    model.script = script
    summary = scratch.kickoff().stderr
    assert [scratch.show(f"{name}.txt") for name in ("api", "page", "guide")] == ["right"] * 3
    tasks = scratch.tasks()
    assert {key: (each["agent"], each["turns"]) for key, each in tasks.items()} == {
        "root": ("claude", 2),
        "api": ("codex", 2),
        "page": ("claude", 2),
        "docs": ("codex", 2),
        "verify-page": ("codex", 2),
        "docs/guide": ("claude", 1),
    }
    assert tasks["page"]["tokens"] == tasks["api"]["tokens"] == 4 * 1050
    assert tasks["page"]["costUsd"] > 0
    assert tasks["api"]["costUsd"] > 0
    assert "unknown cost" not in summary


def test_codex_is_stopped_at_the_budget_and_goes_on_once_it_is_raised(scratch, use, model):  # noqa: F811
    use('agent = "codex"\nbudget_usd = 1.5', "codex")
    with (scratch.repo / "baton.toml").open("a") as file:
        file.write('[agents.codex.prices]\n"*" = {input = 1000, output = 0}\n')
    scratch.plan(task("a"))
    model.script = steps(Run("touch a.txt"), Run("true"), Hang())
    stopped = scratch.run(code=1)
    assert "turn 1 spent its share of the budget" in stopped.stderr
    assert "~$2.00" in stopped.stdout
    (question,) = scratch.json("inbox")
    assert "spent an estimated $2.00 of $1.5" in question["question"]

    model.script = lambda conversation: Say(SUCCESS)
    scratch.baton("answer", "job", question["id"], "10")
    scratch.run()
    assert "Baton interrupted the last turn" in model.seen[-1].prompt
    assert "a.txt" in scratch.files()
    report = scratch.json("status", "job")
    assert (report["costUsd"], report["costEstimated"], report["turns"]) == (3, True, 1)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_planner_that_overflows_starts_afresh_from_its_plan(scratch, use, model, agent):  # noqa: F811
    use(f'agent = "{agent}"', agent)

    def script(conversation):
        if "This is Baton, with your next turn" in conversation.prompt:
            return Fail("overflow")
        if "You are a worker" in conversation.prompt:
            return act(conversation, "touch a.txt")
        if "- a (worker): landed" in conversation.prompt:
            return Say(SUCCESS)
        return publish(conversation, task("a"))

    model.script = script
    scratch.kickoff()
    assert scratch.tasks()["root"]["turns"] == 3
    assert '<message from="a">' in model.seen[-1].prompt


def test_a_turn_that_ends_while_its_job_runs_may_finish_in_the_next(scratch, use, model):  # noqa: F811
    use('agent = "codex"', "codex")
    scratch.plan(task("a"))

    def script(conversation):
        if "If you had not, finish first" in conversation.prompt:
            return act(conversation, "touch a.txt")
        assert "nothing that you started may outlive it" in conversation.prompt
        return act(conversation, "sleep 600 >/dev/null 2>&1 &", "I will report when it ends.")

    model.script = script
    scratch.run()
    assert "a.txt" in scratch.files()


def test_a_line_runs_on_claude_code(scratch, use, model):  # noqa: F811
    use('agent = "claude"', "claude")
    scratch.board("""[lines.code]
        end_node = "two"
        nodes.one = {task = "First.", next_on_done = "two"}
        nodes.two = {task = "Second."}""")

    def script(conversation):
        node = re.search(r"# Your node: (\w+)", conversation.prompt)[1]
        header = f"tag: autopilot\nline: code\nnode: {node}\ngoal_status: complete\nnext_role: none"
        return act(conversation, 'echo "$BATON_LINE" > "$BATON_NODE.txt"', header)

    model.script = script
    scratch.run()
    assert (scratch.show("one.txt"), scratch.show("two.txt")) == ("code", "code")


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("error", [401, 429, "overflow"])
def test_a_real_failure_ends_in_its_class(scratch, use, model, agent, error):  # noqa: F811
    use(f'agent = "{agent}"', agent)
    scratch.plan(task("a", maxAttempts=1))
    if error == 429:
        model.script = lambda c: Fail(429) if len(model.seen) == 1 else act(c, "touch a.txt")
        scratch.run()
        assert "is rate-limited" in scratch.attention()
        assert scratch.json("status", "job")["turns"] == 1
        return
    model.script = lambda _: Fail(error)
    scratch.run(code=1)
    (question,) = scratch.json("inbox")
    expected = ("agent", None) if error == 401 else ("decision", "cap-hit")
    assert (question["kind"], scratch.state()["a"]["failureMode"]) == expected


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agents_pushes_do_not_reach_the_remote(scratch, use, model, agent):  # noqa: F811
    remote = scratch.root / "remote.git"
    scratch.git("clone", "-q", "--bare", ".", str(remote))
    scratch.git("remote", "add", "origin", str(remote))
    before = scratch.git("ls-remote", "origin")
    use(f'agent = "{agent}"\nsandbox = "off"', agent)
    scratch.plan(task("a"))
    pushes = f"git push {remote} HEAD:refs/heads/one; git -C second push origin HEAD:two"
    command = f"git clone -q {remote} second; {pushes}; find second -delete; touch a.txt"
    model.script = lambda conversation: act(conversation, command)
    scratch.run()
    assert model.seen[-1].results[0].count("baton-does-all-pushing") == 2
    assert scratch.git("ls-remote", "origin") == before

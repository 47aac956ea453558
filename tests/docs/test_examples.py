"""Each example in the manual, read from its page and run against scripted agents and fakes."""

import asyncio
import configparser
import json
import plistlib
import re
import signal
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from baton import Project
from baton.formats.board import read_board
from baton.formats.config import read_config
from baton.formats.returns import read_return
from tests.cursor_cloud.conftest import host
from tests.cursor_cloud.fake import KEY
from tests.docs import sample
from tests.docs.pages import BLOCKS, PAGES, ROOT, Block, blocks
from tests.docs.shell import CANNOT_RUN, runnable
from tests.harness import eventually, task
from tests.team.fakes import GITHUB_TOKEN, SLACK_TOKEN
from tests.team.test_state_branch import row, state_file
from tests.temporal.fleet import free_port

COVERED = set()
# tests/rules/test_transitions.py holds the diagrams of states to the code.
DIAGRAMS = [*blocks("architecture.md", "-> event ->"), *blocks("states.md", "flowchart")]
ROUND = "echo $T > $T.txt; returns autopilot complete"


def example(page, containing, argument="block"):
    """Give a test the block that has these words, and count that block as covered."""
    found = blocks(page, containing)
    assert found, f"{page} has no example with {containing!r}"
    COVERED.update(found)
    return pytest.mark.parametrize(argument, found, ids=str)


def text_of(page, containing):
    [block] = blocks(page, containing)
    return block.text


def finish(scratch):
    """Follow the one run to its end, and return its report."""
    [workspace] = (scratch.repo / ".orchestrate").iterdir()
    report = scratch.json("run", workspace)
    assert report["status"] == "done"
    return report


def assert_shown(block, printed):
    """Each line of the block was printed, but for its times and what `...` leaves out."""
    times = re.compile(r"\d\d:\d\d:\d\d|(\d+m )?\d[\d.]* ?s\b")
    for line in times.sub("", block.text).splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert re.search(f"^{pattern}$", times.sub("", printed), re.M), f"{line}\n{printed}"


def move_settings_home(scratch):
    """Keep the scripted agent, and leave the repository's baton.toml for `baton init` to write."""
    settings = scratch.root / "home/.config/baton"
    settings.mkdir(parents=True)
    (scratch.repo / "baton.toml").rename(settings / "baton.toml")


def test_every_example_has_a_test_or_a_reason():
    for block in set(BLOCKS) - COVERED - set(DIAGRAMS):
        excused = block.language == "sh" and not runnable(block)
        assert excused or block.language == "toml", f"{block} needs a test here"
    lines = [line for block in BLOCKS if block.language == "sh" for line in block.commands()]
    assert not [each for each in CANNOT_RUN if not any(line.startswith(each) for line in lines)]


@pytest.mark.parametrize("block", [each for each in BLOCKS if each.language == "toml"], ids=str)
def test_toml_is_a_valid_board_or_configuration(block):
    data = block.text.encode()
    if "[lines." in block.text:
        assert read_board(data, str(block)).lines
    else:
        assert read_config([(str(block), data)]) != read_config([])


@example("README.md", "baton init")
def test_the_first_run_ends_merged(scratch, shell, block):
    move_settings_home(scratch)
    scratch.commit({"Makefile": "test:\n\ttrue\n"})
    shell.allow("make")
    assert "`make test` passes on baton/export" in shell.run(block)
    assert "parser.txt" in scratch.files("main")


COVERED.update(WALK := PAGES["first-run.md"].blocks)


def test_the_walk_through_prints_what_it_shows(scratch, shell):
    move_settings_home(scratch)
    scratch.agent(sample.AGENT)
    scratch.commit(sample.FILES)
    shell.stand_in("python3", sample.OFFLINE_VENV)
    for commands, shown in zip(WALK[::2], WALK[1::2], strict=True):
        assert_shown(shown, shell.run(commands))
    assert "no header row" in scratch.show("README.md", "main")


@example("how-to.md", "--approve")
@example("how-to.md", "baton inbox", "approval")
def test_a_feature_starts_once_its_plan_is_approved(scratch, shell, block, approval):
    shell.run(block)
    scratch.run(slug="login", code=1)
    assert "git merge baton/login" in shell.run(approval)


@example("how-to.md", "baton line goto")
def test_the_nightly_line_takes_a_lap_and_waits(scratch, shell, block):
    scratch.agent(ROUND)
    scratch.board(text_of("how-to.md", "[lines."), slug="nightly")
    shell.run(block)
    eventually(lambda: scratch.git("ls-tree", "baton/nightly", "update.txt", check=False))
    eventually(lambda: "next lap" in scratch.baton("board", "nightly").stdout)


@example("trees.md", '"rootSlug"')
@example("trees.md", "baton validate", "commands")
def test_the_plan_runs_with_the_commands_below_it(scratch, shell, block, commands):
    scratch.write({".orchestrate/export/plan.json": block.text})
    assert "2 files changed" in shell.run(commands)
    assert scratch.turns() == ["csv.1", "try-csv.1", "manual.1"]


@example("result-branch.md", "Baton-Run: units")
def test_a_commit_has_the_agents_message_and_the_trailers(scratch, block):
    (scratch.notes / "message").write_text(block.text.partition("Baton-Run")[0])
    scratch.agent("work; echo '## Commit message'; cat $NOTES/message")
    scratch.plan(task("bytesize"))
    scratch.run()
    wanted = block.text.strip().replace("Baton-Run: units", "Baton-Run: job")
    assert scratch.git("log", "-1", "--format=%B", "baton/job").strip() == wanted


@example("gates.md", "toleranceFraction")
def test_the_measurement_catches_a_false_claim(scratch, shell, block):
    shell.stand_in("npm", "echo 'total: 41.5 kB'")
    scratch.agent(r"""case $N in 1) size=30 ;; *) size=41 ;; esac
      echo $T > $T.txt; ok "## Measurements\nbundle: 50 kB -> $size kB" """)
    scratch.plan(task("a", measurements=[json.loads(block.text)]))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.2"]


@example("lines.md", "baton run")
def test_the_board_runs_to_its_end(scratch, shell, block):
    scratch.agent(ROUND)
    scratch.board(text_of("lines.md", "[lines."), slug="quiz")
    shell.run(block)
    assert scratch.files("baton/quiz") == {"README.md", "build.txt", "play.txt", "describe.txt"}


@example("lines.md", "goal_status:")
def test_the_return_can_be_read(block):
    read = read_return(block.text)
    assert not read.problems
    assert len(read.sections) == block.text.count(": ...")


@example("api.md", "from baton import")
def test_the_python_program_runs_a_tree(scratch, shell, block):
    argv = [sys.executable, "-c", block.text]
    printed = subprocess.check_output(argv, cwd=scratch.repo, env=scratch.env, text=True)
    status, branch, _ = printed.splitlines()[-1].split()
    assert status == "done"
    assert "parser.txt" in scratch.files(branch)


@example("how-to.md", "--queue --solo")
@example("backlog.md", "goals.txt", "in_ci")
@example("backlog.md", "project.queue", "program")
def test_queued_goals_are_worked_through(scratch, shell, block, in_ci, program):
    assert shell.run(block).count("done, ready on baton/") == 2
    scratch.agent('[ "$BATON_ROLE" = planner ] && handoff blocked || work')
    scratch.write({"goals.txt": " \r\n-v is broken"})
    assert shell.start(in_ci).wait() == 1
    assert "Needs you:\n  v-is-broken  q1" in shell.output()
    argv = [sys.executable, "-c", program.text]
    printed = subprocess.check_output(argv, cwd=scratch.repo, env=scratch.env, text=True)
    assert printed.split() == ["done", "fix-flaky-date-test-2"]


@example("backlog.md", "[Service]", "unit")
@example("backlog.md", "<plist", "plist")
def test_a_service_takes_up_goals_as_they_come(scratch, unit, plist):
    service = configparser.RawConfigParser()
    service.read_string(unit.text)
    words = service["Service"]["ExecStart"].split()[1:]
    assert plistlib.loads(plist.text.encode())["ProgramArguments"][-1].split()[2:] == words
    process = scratch.start(*words)
    eventually(lambda: Project(scratch.repo).status().queue_is_live)
    scratch.kickoff("job: Go", "--queue", "--solo")
    assert process.poll() is None


@example("terminal.md", "baton demo")
@example("terminal.md", "turn 1 finished", "shown")
def test_the_demos_print_the_plain_output_that_is_shown(scratch, shell, block, shown):
    scratch.env["TMPDIR"] = str(scratch.root)
    assert_shown(shown, shell.run(block))


@example("notify.md", "notify =")
def test_the_notification_has_the_run_s_one_line(scratch, shell, block):
    shell.allow("jq")
    shell.stand_in("notify-send", 'echo "$2" > $NOTES/told')
    scratch.write({"baton.toml": block.text + (scratch.repo / "baton.toml").read_text()})
    scratch.plan(task("a"))
    scratch.run()
    told = scratch.notes / "told"
    assert "done" in eventually(lambda: told.exists() and told.read_text())


@example("dashboard.md", "baton ui\n")
def test_the_dashboard_opens_a_browser(scratch, shell, block):
    shell.stand_in("browser", 'echo "opened $1"')
    scratch.env["BROWSER"] = "browser"
    serving = shell.start(block)
    shell.await_output(serving, "opened http://127.0.0.1:")
    serving.send_signal(signal.SIGTERM)
    serving.wait()


@example("dashboard-api.md", "curl ")
def test_the_json_api_answers_curl(scratch, shell, block):
    shell.allow("curl", "openssl")
    assert shell.run(block, {"7431": str(free_port())}).endswith("[]")


@example("inside-an-agent.md", "baton skill install")
def test_the_skill_is_installed_where_the_page_says(scratch, shell, block):
    shell.run(block)
    folders = [each for each in PAGES[block.page].terms() if "/skills/" in each]
    assert folders
    for root in (scratch.repo, scratch.root / "home"):
        assert all((root / folder / "SKILL.md").exists() for folder in folders)


@example("inside-an-agent.md", "mcpServers")
def test_the_mcp_server_has_the_tools_and_arguments_that_are_listed(scratch, block):
    entry = json.loads(block.text.replace("/path/to/repository", str(scratch.repo)))
    server = StdioServerParameters(**entry["mcpServers"]["baton"], env=scratch.env)

    async def tools():
        async with Client(server) as client:
            return (await client.list_tools()).tools

    section = PAGES[block.page].path.read_text().partition("## MCP")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|([^|]*)", section, re.M)
    assert {name: {"repo", *re.findall(r"\w+", arguments)} for name, arguments in rows} == {
        tool.name: set(tool.input_schema["properties"]) for tool in asyncio.run(tools())
    }


@example("inside-an-agent.md", "baton claim")
def test_a_turn_is_claimed_renewed_and_reported(scratch, shell, block):
    scratch.write({"baton.toml": text_of(block.page, "[agents.external]")})
    scratch.plan(task("a"))
    (scratch.notes / "reply").write_text("## Status\nsuccess\n")
    shell.stand_in("printed-id", r"grep -oE -m1 '\b[0-9a-f]{8}-[0-9]+' ../shell.log | head -1")
    shell.run(block, {"WS": "job", "ID": "$(printed-id)", "REPLY": "$NOTES/reply"})
    finish(scratch)


@example("cursor-cloud.md", "CURSOR_API_KEY")
def test_a_tree_runs_in_the_cloud(scratch, shell, block):
    def work(run):
        script = f"{{\n{run.preamble}\n}} >&2 && exec {scratch.root}/agent.sh"
        reply = run.agent.sh(script, run.prompt)
        run.agent.push()
        return reply

    with host(scratch.repo, scratch.root, scratch.env) as cloud:
        cloud.work, scratch.env["CURSOR_BACKEND_URL"] = work, cloud.url
        scratch.configure(sandbox_write=[str(cloud.remote)])
        shell.run(block, {"...": KEY})
        scratch.env["CURSOR_API_KEY"] = KEY
        report = finish(scratch)
    assert {each["agent"] for each in report["tasks"]} == {"cursor-cloud"}
    assert "parser.txt" in scratch.files(report["branch"])


@example("github.md", "--pr")
def test_a_pull_request_is_opened(scratch, shell, github, block):
    del scratch.env["GITHUB_TOKEN"]
    shell.stand_in("gh", f'test "$1 $2" = "auth token" && echo {GITHUB_TOKEN}')
    branch = json.loads(shell.run(block).splitlines()[-1])["branch"]
    assert [pull["head"] for pull in eventually(lambda: github.pulls)] == [branch]


@example("github.md", "baton crawl")
def test_a_tree_is_read_from_git(scratch, shell, origin, block):
    scratch.plan(task("parser"), slug="csv-export", syncStateToGit=True)
    scratch.run(slug="csv-export")
    listing, brace, rest = shell.run(block).partition("{")
    assert "parser" in listing
    assert len(json.loads(brace + rest)["tasks"]) == 1


@example("github.md", "baton kill-tree")
def test_a_tree_is_stopped(scratch, shell, block):
    scratch.agent("signal working; await never")
    scratch.plan(task("parser"), slug="csv-export")
    engine = scratch.start("run", "csv-export")
    scratch.await_signal("working")
    [agent] = re.findall(r"--agent-id (\S+)", block.text)
    shell.run(block, {agent: scratch.tasks("csv-export")["parser"]["agentId"]})
    assert engine.wait() == 1


@example("slack.md", "SLACK_BOT_TOKEN")
def test_a_run_gets_a_thread(scratch, shell, slack, block):
    del scratch.env["SLACK_BOT_TOKEN"], scratch.env["SLACK_CHANNEL_ID"]
    shell.run(block, {"xoxb-...": SLACK_TOKEN, "C0123456789": "C1"})
    eventually(lambda: slack.texts("Add CSV export"))


@example("slack.md", "baton comment")
def test_comments_reach_the_thread(scratch, shell, slack, block):
    scratch.agent("await never")
    scratch.plan(task("parser"), slug="csv-export")
    scratch.write({".orchestrate/csv-export/page.png": "a picture"})
    scratch.start("run", "csv-export")
    eventually(slack.texts)
    shell.run(block)
    for words in re.findall(r'"(.*?)"', block.text):
        eventually(lambda words=words: slack.texts(words), words)
    assert slack.uploads == {"page.png": b"a picture"}


@example("migrating.md", "baton tree")
def test_the_plugin_s_workspace_is_taken_over(scratch, shell, origin, block):
    scratch.plan(task("a"), slug="my-run")
    scratch.write(state_file("my-run", row("a", "pending")))
    shell.run(block)
    assert "a.txt" in scratch.files("baton/my-run")


@example("migrating.md", "--lines")
def test_a_planner_drafts_the_board(scratch, shell, block):
    (scratch.notes / "board").write_text(text_of("lines.md", "[lines."))
    scratch.agent(f'case $T in root) cat $NOTES/board > "$BATON_PLAN"; ok ;; *) {ROUND} ;; esac')
    shell.run(block)
    assert "describe.txt" in scratch.files(finish(scratch)["branch"])


@example("publishing-the-skill.md", "publish_skill.py")
def test_the_skill_is_published(scratch, shell, block):
    shell.stand_in("clawhub", """echo '{"status": "published"}'""")
    printed = shell.run(block, {".venv/bin/python": sys.executable}, cwd=ROOT)
    assert json.loads(printed)["outcome"] == "published"


@pytest.mark.real
def test_a_run_is_done_by_another_host(scratch, shell, server):
    settings = text_of("many-machines.md", "[temporal]\n").replace("build-1:7233", server.address)
    # The page's agent, `claude`, is here the scripted one.
    settings += f'[agents.claude]\nkind = "command"\ncommand = ["{scratch.root}/agent.sh"]\n'
    scratch.commit({"baton.toml": f'sandbox_write = ["{scratch.notes}"]\n' + settings})
    remote, clone = scratch.root / "shop.git", scratch.root / "shop"
    scratch.git("clone", "-q", "--bare", ".", str(remote))
    scratch.git("clone", "-q", str(remote), str(clone))
    scratch.git("remote", "add", "origin", str(remote))
    [command] = [
        each for each in PAGES["many-machines.md"].code if each.startswith("baton worker ")
    ]
    worker = shell.start(Block("many-machines.md", 0, "sh", command), cwd=clone)
    scratch.kickoff()
    assert "parser.txt" in scratch.files()
    assert worker.poll() is None

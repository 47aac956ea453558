"""`baton mcp`, driven by the official client."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.harness import BATON, task
from tests.hosts.host import SUCCESS, publish, write

# Characters. Clients cut or refuse a result of a few times this size.
SMALL = 16_000


@asynccontextmanager
async def connected(scratch, *flags, cwd=None, mode="auto"):
    server = StdioServerParameters(
        command=BATON, args=["mcp", *flags], env=scratch.env, cwd=cwd or scratch.repo
    )
    async with Client(server, mode=mode) as client:

        async def call(tool, *, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            (content,) = result.content
            assert result.is_error == fails, content.text
            assert len(content.text) < SMALL
            return content.text if fails else json.loads(content.text)

        yield client, call


def test_the_official_client_drives_a_run(scratch, host):
    goal = 'job: --say "你好" $(x) {{y}}'

    async def drive():
        async with connected(scratch) as (client, call):
            tools = (await client.list_tools()).tools
            looking = {tool.name for tool in tools if tool.annotations.read_only_hint}
            assert looking == {"status", "review", "handoffs", "inbox"}
            assert {t.name for t in tools} - looking >= {"kickoff", "answer", "claim", "archive"}

            job = {"workspace": (await call("kickoff", goal=goal))["workspace"]}
            assert (await call("kickoff", goal=goal))["adopted"]
            assert (await call("status", **job, wait_seconds=50))["unclaimed"] == 1
            claim = await call("claim", **job, wait_seconds=50)
            assert goal.removeprefix("job: ") in claim["prompt"]
            publish(claim, questions=["Which greeting?"])
            assert (await call("report", **job, id=claim["id"], reply="Asked."))["id"] is None
            assert "already" in await call("report", **job, id=claim["id"], reply="x", fails=True)

            (question,) = (await call("inbox"))["questions"]
            await call("answer", **job, id=question["id"], text="The formal one")
            claim = await call("claim", **job, wait_seconds=50)
            assert "The formal one" in claim["prompt"]
            publish(claim, tasks=[task("greet")])
            claim = await call("report", **job, id=claim["id"], reply="Published.")
            write(claim, "greeting.txt")
            long = SUCCESS + "\n## Notes\n" + "A long account.\n" * 2000
            claim = await call("report", **job, id=claim["id"], reply=long)
            assert claim["reported"]["outcome"] == "landed"
            # The planner's prompt now holds that handoff.
            assert claim["promptFile"] in claim["prompt"]
            assert "A long account." in Path(claim["promptFile"]).read_text()
            await call("report", **job, id=claim["id"], reply=SUCCESS)
            assert (await call("status", **job, wait_seconds=50))["status"] == "done"

            listed = (await call("handoffs", **job))["tasks"]
            assert "greet: landed (author claims unit-test-verified)" in listed
            text, page = "", {"nextOffset": 0}
            while "nextOffset" in page:
                page = await call("handoffs", **job, task="greet", offset=page["nextOffset"])
                text += page["handoff"]
                assert page["assurance"] == "author claims unit-test-verified"
            assert text == long
            assert [each["status"] for each in (await call("status"))["runs"]] == ["done"]

            assert (await call("revise", **job, text="Warmer.", at="greeting.txt:1"))[
                "holder"
            ] == "revise-1"
            claim = await call("claim", **job, wait_seconds=50)
            write(claim, "warmer.txt")
            await call("report", **job, id=claim["id"], reply=SUCCESS, claim_next=False)
            assert (await call("revert", **job, task="revise-1"))["task"] == "revert-revise-1-1"
            Path((await call("open", **job))["path"], "mine.txt").write_text("By hand\n")
            assert (await call("recheck", **job))["task"] == "by-hand-1"
            assert (await call("status", **job, wait_seconds=50))["status"] == "done"

    asyncio.run(drive())
    assert scratch.files() == {"README.md", "greeting.txt", "mine.txt"}


def test_goals_are_queued_reordered_and_removed(scratch):
    scratch.agent("await never")
    scratch.configure(max_runs=1)

    async def manage():
        async with connected(scratch) as (_, call):
            await call("kickoff", goal="job: Go")
            for n in (1, 2, 3):
                assert (await call("kickoff", goal=f"Goal {n}", queue=True))["queued"] == f"g{n}"
            listed = await call("queue", move="g3", remove=["g2"])
            assert listed == {"goals": ["g3: Goal 3 (from main)", "g1: Goal 1 (from main)"]}
            assert "has been removed" in await call("queue", move="g2", fails=True)
            assert "Queued:\n  g3" in (await call("status"))["summary"]

    asyncio.run(manage())


def test_an_older_client_in_another_folder_gets_small_results_and_clear_errors(scratch):
    scratch.plan(*(task(f"task-{number}") for number in range(2000)))

    async def look():
        async with connected(scratch, cwd=scratch.notes, mode="legacy") as (_, call):
            assert "not a git repository" in await call("status", fails=True)
            repo = str(scratch.repo)
            assert "not a run" in await call("status", workspace="nope", repo=repo, fails=True)
            status = await call("status", workspace=".orchestrate/job", repo=repo)
            assert status["unfinished"][-1] == "and 1,975 more"

    asyncio.run(look())


def test_without_the_extra_it_says_what_to_install(scratch):
    code = "import sys; sys.modules['mcp'] = None; from baton.cli import main; main(['mcp'])"
    done = subprocess.run([sys.executable, "-c", code], env=scratch.env, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"[mcp]" in done.stderr

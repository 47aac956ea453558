"""An issue with an attachment, from the queue to the archive, over MCP."""

import asyncio

from baton import Project
from tests.harness import eventually
from tests.hosts.test_mcp import connected


def test_an_issue_is_queued_reviewed_and_archived(scratch, github):
    scratch.agent('cp "$(find . -name shot.png)" "$NOTES"; work')
    scratch.write({"shots/shot.png": "Pixels"})
    number = github.open_issue("Paint it", "It is red.")

    async def go():
        async with connected(scratch, "--repo", str(scratch.repo), cwd=scratch.notes) as (_, call):
            wish = {"issue": number, "attach": ["shots/shot.png"], "solo": True, "queue": True}
            assert "404" in await call("kickoff", issue="#9", fails=True)
            assert "cannot be attached" in await call(
                "kickoff", goal="Go", attach=["x"], fails=True
            )
            queued = (await call("kickoff", **wish))["queued"]
            run = Project(scratch.repo).queue.wait_for_start(queued)
            eventually(scratch.turns)
            job = {"workspace": run.slug}
            assert (await call("status", **job, wait_seconds=50))["status"] == "done"
            assert "Paint it" in (await call("review", **job))["review"]
            assert (await call("archive"))["archived"] == []
            scratch.git("merge", "-q", "baton/issue-1")
            assert "issue-1" in str(await call("archive"))
            assert (await call("status", **job))["headline"] == "archived"

    asyncio.run(go())
    assert "> It is red." in scratch.prompt("work.1")
    assert (scratch.notes / "shot.png").read_text() == "Pixels"
    assert scratch.files("main") == {"README.md", "work.txt"}
    assert not scratch.git("branch", "--list", "baton/*", "orch/*")

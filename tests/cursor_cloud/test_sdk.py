"""The fake is only worth testing against if Cursor's own SDK takes it for the real thing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.supervised import wait_until
from tests.cursor_cloud.fake import ADDRESS, KEY
from tests.real.agents import program

pytestmark = pytest.mark.real


def work(run):
    if run.prompt == "hang":
        return str(run.cancelled.wait())
    run.tool(run.prompt)
    run.agent.push()
    run.requests += 1
    # The SDK stops reading events once it hears by other means that the run has ended.
    run.say("Nearly there.")
    wait_until(lambda: run.events[-1][0] in run.agent.cloud.resumed, 30)
    return "Greeted."


def test_cursors_sdk_works_against_the_fake(cloud, stage):
    cloud.work, cloud.events_per_connection = work, 4
    env = {
        **stage.env,
        "PYTHONPATH": str(Path(program("cursor-sdk")).resolve().parent),
        "CURSOR_BACKEND_URL": cloud.url,
        "NODE_USE_ENV_PROXY": "1",
    }
    # -S leaves it only the packages that were installed with it.
    argv = [sys.executable, "-S", "-P", Path(__file__).with_name("sdk_client.py"), KEY, ADDRESS]
    done = subprocess.run(argv, cwd=stage.checkout, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "models": ["scripted", "scripted-large"],
        "events": ["assistant", "status", "tool_call"],
        "first": ["finished", "Greeted.", ["main"]],
        "busy": "AgentBusyError",
        "second": "cancelled",
        "usage": [1050, 1.05],
        "agents": list(cloud.agents),
        "wrong key": "AuthenticationError",
    }
    assert stage.git("show", "main:greeting.txt", folder=cloud.remote) == "hello"

"""Use Cursor's own SDK on the backend in CURSOR_BACKEND_URL, and print what it made of it."""

import json
import sys

import cursor_sdk as sdk

key, address = sys.argv[1:]
seen = {}


def refusal(action):
    try:
        action()
    except sdk.CursorAgentError as error:
        return type(error).__name__


with sdk.Client.launch_bridge(workspace=".") as client:
    seen["models"] = [model.id for model in client.list_models(api_key=key)]
    repos = [sdk.CloudRepository(url=address, starting_ref="main")]
    cloud = sdk.CloudAgentOptions(repos=repos, work_on_current_branch=True)
    agent = client.create_agent(model=seen["models"][0], api_key=key, cloud=cloud)

    run = agent.send("echo hello > greeting.txt")
    seen["events"] = sorted({message.type for message in run.stream()})
    result = run.wait()
    seen["first"] = [result.status, result.result, [each.branch for each in result.git.branches]]

    run = client.resume_agent(agent.agent_id, {"apiKey": key}).send("hang")
    seen["busy"] = refusal(lambda: agent.send("more"))
    run.cancel()
    where = {"runtime": "cloud", "agentId": agent.agent_id, "apiKey": key}
    seen["second"] = client.get_run(run.id, where).status

    usage = agent.get_usage()
    seen["usage"] = [usage.usage.total_tokens, usage.cost.charged_cents]
    seen["agents"] = [each.agent_id for each in client.list_agents(runtime="cloud", api_key=key)]
    seen["wrong key"] = refusal(lambda: client.list_models(api_key="key_wrong"))

print(json.dumps(seen))

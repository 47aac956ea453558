"""The `api` agent itself: a model, three tools and a saved conversation, on pydantic-ai."""

import os
import time
from typing import Any

from pydantic_ai import Agent, Tool, UsageLimits, exceptions
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.providers import infer_provider

from baton.agents import api_sessions, api_tools, templates
from baton.agents.bridge import BridgeTurn
from baton.agents.driver import describe_tool
from baton.agents.failures import ToolStreak, classify, out_of_budget
from baton.agents.prices import Tokens, estimate
from baton.model.agent import Failure, FailureMode, Request

_MAX_REQUESTS = 500
_MODES: dict[type[Exception], FailureMode] = {
    exceptions.ModelQuotaExceededError: "setup",
    exceptions.ModelAuthenticationError: "setup",
    exceptions.ModelRateLimitError: "rate-limit",
    exceptions.ModelNotFoundError: "unknown-model",
    exceptions.ModelContextWindowExceededError: "cap-hit",
    exceptions.OutputTokenLimitExceeded: "cap-hit",
    exceptions.UsageLimitExceeded: "cap-hit",
    exceptions.ModelConnectionError: "network-drop",
    exceptions.ToolRetriesExceeded: "tool-error",
}


async def main(turn: BridgeTurn) -> None:
    if not turn.request.model:
        advice = 'the api agent has no model: set model = "PROVIDER:NAME" in its table or its role'
        turn.outcome.failure = Failure("setup", advice)
        return
    try:
        agent = Agent(
            turn.request.model,
            instructions=templates.fill("api-instructions").strip(),
            tools=[Tool(tool, sequential=True) for tool in api_tools.TOOLS],
            retries=ToolStreak.LIMIT - 1,
            model_settings={"cache": True},
        )
    except (exceptions.UserError, ImportError, ValueError) as error:
        unknown = str(error).startswith(("Unknown model", "Unknown provider"))
        turn.outcome.failure = Failure("unknown-model" if unknown else "setup", str(error))
        return
    try:
        await _converse(agent, turn)
    except exceptions.AgentRunError as error:
        turn.outcome.failure = _failure(error)


async def _converse(agent: Agent[Any, str], turn: BridgeTurn) -> None:
    request = turn.request
    history = None
    if request.session:
        saved = api_sessions.file_of(request.session)
        if not saved.exists():
            turn.outcome.failure = Failure("unknown", f"the session's file {saved} is gone")
            return
        history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes())
    # A turn that fails leaves the conversation as it was before.
    turn.outcome.session = request.session
    limits = UsageLimits(request_limit=_MAX_REQUESTS)
    async with agent.iter(turn.prompt, message_history=history, usage_limits=limits) as run:
        async for node in run:
            if Agent.is_call_tools_node(node):
                _tell(turn, node.model_response)
                _count(turn, node.model_response)
                budget, cost = request.budget_usd, turn.outcome.usage.cost_usd
                if node.model_response.tool_calls and budget and cost and cost >= budget:
                    turn.outcome.failure = out_of_budget(budget)
                    return
    assert run.result
    turn.outcome.message = run.result.output
    turn.outcome.session = api_sessions.save(run.result.all_messages_json())


def _tell(turn: BridgeTurn, response: ModelResponse) -> None:
    for part in response.parts:
        if isinstance(part, TextPart):
            turn.tell("text", part.content)
        elif isinstance(part, ToolCallPart):
            turn.tell("tool", describe_tool(part.tool_name, part.args_as_dict()))


def _count(turn: BridgeTurn, response: ModelResponse) -> None:
    if (usage := response.usage).input_tokens:
        cached = usage.cache_read_tokens, usage.cache_write_tokens
        tokens = Tokens(usage.input_tokens, usage.output_tokens, *cached)
        turn.outcome.usage += estimate(turn.request.agent, turn.request.model, tokens)
        turn.save()


def _failure(error: exceptions.AgentRunError) -> Failure:
    mode = next((mode for kind, mode in _MODES.items() if isinstance(error, kind)), None)
    wait = getattr(error, "retry_after", None)
    status = getattr(error, "status_code", None)
    return classify(str(error), status, mode=mode, resets_at=wait and time.time() + wait)


async def models(request: Request) -> list[str]:
    """What the provider of the table's model lists, or else each provider that has a key."""
    keyed = [name for name in ("anthropic", "openai") if f"{name.upper()}_API_KEY" in os.environ]
    providers = [request.model.partition(":")[0]] if request.model else keyed
    return [
        f"{provider}:{model.id}"
        for provider in providers
        async for model in infer_provider(provider).client.models.list()
    ]

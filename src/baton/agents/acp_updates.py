"""Read an ACP agent's session updates into a transcript, a final message and usage."""

from typing import Any

from baton.agents.bridge import BridgeTurn
from baton.agents.driver import describe_tool
from baton.agents.failures import ToolStreak
from baton.agents.prices import Tokens, estimate
from baton.model.agent import Session, Usage


class Updates:
    """What one prompt of a session has sent so far."""

    def __init__(self, turn: BridgeTurn) -> None:
        self.tools = ToolStreak()
        self._turn = turn
        self._session_id: str | None = None
        self._loadable = False
        self._model: str | None = None
        self._before = turn.request.session.totals if turn.request.session else Usage()
        self._tokens = Usage()
        self._cost = Usage()
        self._context = 0
        self._called = False
        self._chunks: list[str] = []
        # The tool calls under way, by id. Their fields arrive piece by piece.
        self._calls: dict[str, dict[str, Any]] = {}

    def begin(self, session_id: str, model: str | None, *, loadable: bool) -> None:
        """Start listening. Earlier updates only replayed the history of a loaded session."""
        self._session_id, self._model, self._loadable = session_id, model, loadable
        self._count()

    def take(self, params: dict[str, Any]) -> None:
        self._turn.beat()
        if params.get("sessionId") != self._session_id:
            return
        match update := params["update"]:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._chunks.append(text)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._tool(update)
            case {"sessionUpdate": "usage_update"}:
                self._context = update.get("used") or 0
                if (cost := update.get("cost")) and cost["currency"] == "USD":
                    self._cost = Usage(cost_usd=cost["amount"])
                    self._count()
        # Qwen Code reports each model request's tokens as it goes.
        if usage := (update.get("_meta") or {}).get("usage"):
            self._tokens += self._priced(_tokens(usage), summed=False)
            self._count()

    def end(self, response: dict[str, Any]) -> None:
        if self._tokens != Usage() or not response.get("usage"):
            return
        tokens = _tokens(response["usage"])
        # A turn with tool calls has read its context more than once. A count that is no larger
        # than the context, such as OpenCode's, covers only the last request, so it is dropped.
        if not self._called or tokens.input > self._context:
            self._tokens = self._priced(tokens, summed=True)
            self._count()

    def _priced(self, tokens: Tokens, *, summed: bool) -> Usage:
        if self._cost.cost_usd is not None:
            return Usage(tokens.input, tokens.output)
        return estimate(self._turn.request.agent, self._model, tokens, summed=summed)

    def flush(self) -> None:
        """End the message that is being streamed. The last of these is the final message."""
        if text := "".join(self._chunks):
            self._turn.tell("text", text)
            self._turn.outcome.message = text
        self._chunks.clear()

    def _tool(self, update: dict[str, Any]) -> None:
        if update["sessionUpdate"] == "tool_call":
            self._called = True
            self.flush()
        call = self._calls.setdefault(update["toolCallId"], {})
        call |= {key: value for key, value in update.items() if value}
        if call.get("status") != "pending" and not call.get("told"):
            call["told"] = True
            subject = call.get("rawInput") or call.get("title")
            self._turn.tell("tool", describe_tool(call.get("kind", "tool"), subject))
        if call.get("status") in ("completed", "failed"):
            del self._calls[update["toolCallId"]]
            # Some agents call a command's non-zero exit a failure.
            if call["status"] == "failed" and call.get("kind") != "execute":
                self.tools.failed(str(call.get("rawOutput") or call.get("content")))
            else:
                self.tools.worked()

    def _count(self) -> None:
        outcome = self._turn.outcome
        cost = self._cost.since(self._before)
        # A cost that the agent reports replaces the estimate.
        counted = Usage(self._tokens.input_tokens, self._tokens.output_tokens)
        outcome.usage = self._tokens if cost.cost_usd is None else counted + cost
        if self._session_id and self._loadable:
            outcome.session = Session(self._session_id, self._before + cost)
        self._turn.save()


def _tokens(usage: dict[str, Any]) -> Tokens:
    # Agents differ on whether the input count includes cached tokens. The total always does.
    output = (usage.get("outputTokens") or 0) + (usage.get("thoughtTokens") or 0)
    total = usage.get("totalTokens")
    inputs = total - output if total else usage.get("inputTokens") or 0
    cached = usage.get("cachedReadTokens") or 0, usage.get("cachedWriteTokens") or 0
    return Tokens(inputs, output, *cached)

"""Claude Code, through `claude -p` and its JSON stream."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from baton.agents.driver import Driver, describe_tool
from baton.agents.failures import ToolStreak, classify, crashed
from baton.model.agent import Activity, Failure, Outcome, Session, Usage

# Bypassing permissions is refused as root. Edits are accepted in the checkout and the writable
# folders by mode, and these tools anywhere. The user's own allow and deny rules still apply.
_ALLOWED = "Bash,Read,Glob,Grep,WebFetch,WebSearch"
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_MODEL_INPUT = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


class ClaudeDriver(Driver):
    kind = "claude"
    program = "claude"
    counts_cost = True
    # On Linux its sandbox is bubblewrap, so it is there only when Baton's is.
    has_sandbox = sys.platform == "darwin"

    def prepare(self) -> None:
        self._session_id: str | None = None
        self._result: dict[str, Any] | None = None
        self._tokens: dict[str, Usage] = {}
        self._resets_at: float | None = None
        self._tools = ToolStreak()

    def command(self) -> list[str]:
        request = self.request
        argv = [*request.agent.command, "-p", "--output-format=stream-json", "--verbose"]
        argv += ["--permission-mode=acceptEdits", f"--allowedTools={_ALLOWED}"]
        argv += [f"--add-dir={path}" for path in (request.scratch, *request.writable)]
        if request.sandbox == "outer" or (request.sandbox == "own" and self.has_sandbox):
            argv.append(f"--settings={json.dumps({'sandbox': self._sandbox()})}")
        if self.model:
            argv.append(f"--model={self.model}")
        if request.session:
            argv.append(f"--resume={request.session.id}")
        if request.budget_usd is not None:
            argv.append(f"--max-budget-usd={max(request.budget_usd, 0.0001):.4f}")
        return [*argv, *request.agent.args]

    def _sandbox(self) -> dict[str, Any]:
        if self.request.sandbox == "outer":
            return {"enabled": False}
        return {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {"allowWrite": [self.request.scratch, *self.request.writable]},
            "network": {"allowedDomains": ["*"], "allowLocalBinding": True},
        }

    def state_paths(self) -> list[str]:
        settings = self.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        state = str(self.folder("CLAUDE_CONFIG_DIR", ".claude"))
        return [state, str(settings)] if settings.exists() else [state]

    def read(self, line: bytes) -> Iterable[Activity]:
        event = msgspec.json.decode(line)
        match event:
            case {"type": "assistant", "message": {"content": [*blocks]} as message}:
                # A background task that ends wakes the agent after a result.
                self.finished = False
                self._session_id = event.get("session_id")
                self._tokens[message.get("id", "")] = _tokens(message.get("usage"))
                return list(_activities(blocks))
            case {"type": "user", "message": {"content": [*blocks]}}:
                self._tool_results(blocks)
            case {"type": "system", "subtype": "api_retry"}:
                cause = f"{event.get('error_status') or ''} {event.get('error')}".strip()
                return [Activity("log", f"retrying the model request after: {cause}")]
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as info}:
                self._resets_at = info.get("resetsAt")
            case {"type": "result"}:
                self._result = event
                self.finished = True
        return ()

    def _tool_results(self, blocks: list[Any]) -> None:
        for block in blocks:
            match block:
                case {"type": "tool_result", "is_error": True, "content": content} if not str(
                    content
                ).startswith("Exit code"):
                    self._tools.failed(str(content))
                case {"type": "tool_result"}:
                    self._tools.worked()

    def outcome(self, exit_code: int, stderr: str) -> Outcome:
        result = self._result or {}
        before = self.request.session.totals if self.request.session else Usage()
        if totals := _totals(result):
            usage = totals.since(before)
        else:
            # Cut short: the tokens seen so far, at a cost that only the result would have told.
            totals, usage = before, sum(self._tokens.values(), Usage())
        failure = self._failure(result) if self.finished else crashed(exit_code, stderr)
        denied = sorted({denial["tool_name"] for denial in result.get("permission_denials", [])})
        return Outcome(
            message="" if result.get("is_error") else result.get("result") or "",
            session=Session(self._session_id, totals) if self._session_id else None,
            usage=usage,
            failure=failure if denied else self._tools.judge(failure),
            denied=denied,
        )

    def _failure(self, result: dict[str, Any]) -> Failure | None:
        subtype = result.get("subtype", "")
        if subtype == "success" and not result.get("is_error"):
            return None
        text = result.get("result") or "\n".join(result.get("errors", [])) or subtype
        if subtype == "error_max_budget_usd":
            return Failure("setup", text)
        if subtype == "error_max_turns" or result.get("terminal_reason") == "prompt_too_long":
            return Failure("cap-hit", text)
        return classify(text, result.get("api_error_status"), resets_at=self._resets_at)

    def models_query(self) -> tuple[list[str], bytes]:
        flags = ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"]
        hello = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
        argv = [*self.request.agent.command, *flags, "--strict-mcp-config"]
        return argv, msgspec.json.encode(hello) + b"\n"

    def models(self, answer: bytes) -> list[str]:
        for event in msgspec.json.Decoder().decode_lines(answer):
            match event:
                case {"type": "control_response", "response": {"response": {"models": models}}}:
                    return [
                        m[key] for key in ("value", "resolvedModel") for m in models if key in m
                    ]
        return []


def _activities(blocks: list[Any]) -> Iterator[Activity]:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                yield Activity("text", text)
            case {"type": "tool_use", "name": str(name)}:
                yield Activity("tool", describe_tool(name, block.get("input")))


def _tokens(usage: dict[str, Any] | None) -> Usage:
    if not usage:
        return Usage()
    return Usage(sum(usage.get(key) or 0 for key in _INPUT), usage.get("output_tokens"))


def _totals(result: dict[str, Any]) -> Usage | None:
    """The session's running totals, with those of its subagents."""
    if "total_cost_usd" not in result:
        return None
    models = result.get("modelUsage", {}).values()
    inputs = sum(model.get(key, 0) for model in models for key in _MODEL_INPUT)
    outputs = sum(model.get("outputTokens", 0) for model in models)
    return Usage(inputs, outputs, result["total_cost_usd"])

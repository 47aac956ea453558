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


class ClaudeDriver(Driver):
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
        if request.sandbox != "off":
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
                case {"type": "tool_result", "is_error": True, "content": content} if (
                    "<tool_use_error>" in str(content)
                ):
                    self._tools.failed(str(content))
                case {"type": "tool_result"}:
                    self._tools.worked()

    def outcome(self, exit_code: int, stderr: str) -> Outcome:
        result = self._result or {}
        before = self.request.session.totals.cost_usd if self.request.session else None
        total = result.get("total_cost_usd")
        tokens = (
            _tokens(result["usage"]) if "usage" in result else sum(self._tokens.values(), Usage())
        )
        cost = Usage(cost_usd=total).since(Usage(cost_usd=before))
        failure = self._failure(result) if self.finished else crashed(exit_code, stderr)
        totals = Usage(cost_usd=before if total is None else total)
        return Outcome(
            message="" if result.get("is_error") else result.get("result") or "",
            session=Session(self._session_id, totals) if self._session_id else None,
            usage=tokens + cost,
            failure=self._tools.judge(failure),
            denied=sorted({denial["tool_name"] for denial in result.get("permission_denials", [])}),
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

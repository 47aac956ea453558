"""Claude Code, through `claude -p` and its JSON stream."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from baton.agents.claude_settings import ALLOWED_TOOLS, ignored_rules, turn_settings
from baton.agents.driver import Driver, describe_tool
from baton.agents.failures import ToolStreak, classify, crashed
from baton.agents.prices import Tokens, estimate
from baton.model.agent import Activity, Failure, Outcome, Session, Usage

_TOKENS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
_MODEL_INPUT = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
# The kinds of API error that only a person can mend.
_NEEDS_A_PERSON = (
    "authentication_failed",
    "billing_error",
    "cloud_credential_error",
    "oauth_org_not_allowed",
)
_DENIALS_SHOWN = 10


class ClaudeDriver(Driver):
    kind = "claude"
    program = "claude"
    counts_cost = True
    # On Linux its own sandbox needs bubblewrap, and where that works Baton uses it directly.
    has_sandbox = sys.platform == "darwin"
    blank_settings = {"settings.json": "{}\n", "CLAUDE.md": ""} | dict.fromkeys(
        ("agents", "commands", "plugins", "rules", "skills")
    )
    other_settings = (
        *("settings.*.json", ".claude.json", "hooks", "scripts", "local", "output-styles"),
        *("*.md", "*.sh", "*.py", "*.js"),
    )

    @classmethod
    def announce(
        cls, name: str, env: Mapping[str, str], worktree: Path, repo_url: str | None
    ) -> list[str]:
        if not (ignored := ignored_rules(worktree, env)):
            return []
        return [
            f"The agent {name} will ignore this project's allow rules, such as {ignored[0]}. "
            "To use them, run Claude Code here once and trust the folder."
        ]

    def prepare(self) -> None:
        self._session_id: str | None = None
        self._result: dict[str, Any] | None = None
        # The model requests that no result has counted yet, by the id of their message.
        self._requests: dict[str, tuple[str | None, Tokens]] = {}
        self._jobs: list[Any] = []
        self._denied: list[str] = []
        self._error_kind: str | None = None
        self._resets_at: float | None = None
        self._tools = ToolStreak()

    def command(self) -> list[str]:
        request = self.request
        argv = [*request.agent.command, "-p", "--output-format=stream-json", "--verbose"]
        argv += ["--permission-mode=acceptEdits", f"--allowedTools={','.join(ALLOWED_TOOLS)}"]
        argv += [f"--add-dir={path}" for path in (request.scratch, *request.writable)]
        own_sandbox = request.sandbox == "own" and self.has_sandbox
        settings = turn_settings(request, self.env, own_sandbox=own_sandbox)
        argv.append(f"--settings={json.dumps(settings)}")
        if self.model:
            argv.append(f"--model={self.model}")
        if request.session:
            argv.append(f"--resume={request.session.id}")
        if request.budget_usd is not None:
            argv.append(f"--max-budget-usd={max(request.budget_usd, 0.0001):.4f}")
        return [*argv, *request.agent.args]

    def state_paths(self) -> list[str]:
        # ~/.claude.json stays read-only, and a turn needs no more. If it were writable in a home
        # that is not, Claude Code would rewrite it in place, and others would read half a file.
        return [str(self.folder("CLAUDE_CONFIG_DIR", ".claude"))]

    def read(self, line: bytes) -> Iterable[Activity]:
        event = msgspec.json.decode(line)
        match event:
            case {"type": "assistant", "message": {"content": [*blocks]} as message}:
                self._session_id = event.get("session_id")
                self._error_kind = event.get("error")
                if tokens := _tokens(message.get("usage")):
                    self._requests[message.get("id", "")] = message.get("model"), tokens
                # A subagent in the background goes on talking after its parent's result.
                if not event.get("parent_tool_use_id"):
                    self._wake()
                return list(_activities(blocks))
            case {"type": "system", "subtype": "init"}:
                self._wake()
            case {"type": "system", "subtype": "background_tasks_changed", "tasks": [*jobs]}:
                self._jobs = jobs
            case {"type": "user", "message": {"content": [*blocks]}}:
                self._tool_results(blocks)
            case {"type": "system", "subtype": "api_retry"}:
                cause = f"{event.get('error_status') or ''} {event.get('error')}".strip()
                return [Activity("log", f"retrying the model request after: {cause}")]
            case {"type": "rate_limit_event", "rate_limit_info": {"status": status} as info}:
                self._resets_at = info.get("resetsAt") if status == "rejected" else None
            case {"type": "result"}:
                self._result, self.finished = event, True
                self._requests.clear()
                self._denied += map(_denial, event.get("permission_denials", []))
                if self._jobs and not event.get("is_error"):
                    self.interim = event.get("result") or ""
                    names = "; ".join(str(job.get("description")) for job in self._jobs)
                    return [Activity("log", f"still running in the background: {names}")]
        return ()

    def _wake(self) -> None:
        """A result is not always the last: the end of a background job starts the agent again."""
        self.finished, self.interim = False, None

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
        totals = _totals(result)
        # Only a result tells the cost, so requests that came after the last one are estimated.
        # The session's next result will include them.
        rest = sum((estimate(self.request.agent, *r) for r in self._requests.values()), Usage())
        usage = totals.since(before) + rest if totals else rest
        failure = self._failure(result) if self.finished else crashed(exit_code, stderr)
        denied = list(dict.fromkeys(self._denied))[:_DENIALS_SHOWN]
        return Outcome(
            message="" if result.get("is_error") else result.get("result") or "",
            session=Session(self._session_id, (totals or before) + rest)
            if self._session_id
            else None,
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
            return Failure("budget", text)
        if subtype == "error_max_turns" or result.get("terminal_reason") == "prompt_too_long":
            return Failure("cap-hit", text)
        # What the events say decides before the wording, which may name two limits at once.
        status = result.get("api_error_status")
        if self._resets_at and (status == 429 or self._error_kind == "rate_limit"):
            return classify(text, mode="rate-limit", resets_at=self._resets_at)
        return classify(text, status, mode="setup" if self._error_kind in _NEEDS_A_PERSON else None)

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


def _denial(denial: dict[str, Any]) -> str:
    return describe_tool(denial["tool_name"], denial.get("tool_input"))


def _tokens(usage: dict[str, Any] | None) -> Tokens | None:
    fresh, written, read, output = ((usage or {}).get(key) or 0 for key in _TOKENS)
    return (
        Tokens(fresh + written + read, output, read, written) if fresh or read or output else None
    )


def _totals(result: dict[str, Any]) -> Usage | None:
    """The session's running totals, with those of its subagents."""
    if "total_cost_usd" not in result:
        return None
    models = result.get("modelUsage", {}).values()
    inputs = sum(model.get(key, 0) for model in models for key in _MODEL_INPUT)
    outputs = sum(model.get("outputTokens", 0) for model in models)
    return Usage(inputs, outputs, result["total_cost_usd"])

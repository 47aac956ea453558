"""Codex, through `codex exec --json`."""

import time
from collections.abc import Iterable
from typing import Any

import msgspec

from baton.agents.codex_meter import CodexMeter, codex_tokens
from baton.agents.driver import Driver, describe_tool
from baton.agents.failures import ToolStreak, classify, crashed
from baton.agents.prices import Tokens, estimate
from baton.model.agent import Activity, Failure, Outcome, Session, Usage


class CodexDriver(Driver):
    kind = "codex"
    program = "codex"
    counts_cost = True
    has_sandbox = True
    # Codex refuses a prompt of more characters than this.
    prompt_limit = 1 << 20
    blank_settings = {"config.toml": "", "hooks.json": "{}\n", "AGENTS.md": ""} | dict.fromkeys(
        ("rules", "skills")
    )
    other_settings = (
        *(".env", "agents", "hooks", "packages", "plugins", "prompts"),
        *("*.toml", "*.md", "*.sh", "*.py", "*.js"),
    )

    def prepare(self) -> None:
        self._thread: str | None = None
        self._message = ""
        self._began = time.time()
        self._meter: CodexMeter | None = None
        self._totals: Tokens | None = None
        self._failure: Failure | None = None
        self._denied: set[str] = set()
        self._tools = ToolStreak()
        self._ran = False
        self._sandbox_error = ""

    def command(self) -> list[str]:
        request = self.request
        argv = [*request.agent.command, "exec", "--json", "--skip-git-repo-check"]
        # Without --cd, a resumed thread would work in the checkout where it began.
        argv += [f"--cd={request.checkout}", "-c", 'approval_policy="never"']
        if request.sandbox == "own":
            argv += ["--sandbox=workspace-write"]
            argv += ["-c", "sandbox_workspace_write.network_access=true"]
            # Codex keeps .git read-only unless told otherwise, and agents expect git to work.
            folders = (f"{request.checkout}/.git", request.scratch, *request.writable)
            argv += [f"--add-dir={path}" for path in folders]
        else:
            argv.append("--sandbox=danger-full-access")
        if self.model:
            argv.append(f"--model={self.model}")
        resume = ["resume", request.session.id] if request.session else []
        return [*argv, *request.agent.args, *resume, "-"]

    def state_paths(self) -> list[str]:
        return [str(self.folder("CODEX_HOME", ".codex"))]

    def read(self, line: bytes) -> Iterable[Activity]:
        match msgspec.json.decode(line):
            case {"type": "thread.started", "thread_id": str(thread)}:
                self._thread = thread
                home = self.folder("CODEX_HOME", ".codex")
                self._meter = CodexMeter(self.request.agent, home, thread, self._began)
            case {"type": "item.started", "item": {"command": str(command)}}:
                return [Activity("tool", describe_tool("shell", command))]
            case {"type": "item.completed", "item": dict(item)}:
                return self._completed(item)
            # Warnings and retries come as errors too. Only `turn.failed` ends the turn.
            case {"type": "error", "message": str(text)}:
                return [Activity("log", text)]
            case {"type": "turn.failed", "error": {"message": str(text)}}:
                self._failure = classify(text)
                self.finished = True
            case {"type": "turn.completed", "usage": dict(usage)}:
                self._totals = codex_tokens(usage)
                self.finished = True
        return ()

    def _completed(self, item: dict[str, Any]) -> list[Activity]:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                self._message = text
                return [Activity("text", text)]
            case {"type": "error", "message": str(text)}:
                return [Activity("log", text)]
            case {"type": "command_execution"}:
                self._count("shell", item)
                if (output := item.get("aggregated_output") or "").startswith("bwrap: "):
                    self._sandbox_error = output
                else:
                    self._ran = True
            case {"type": "file_change", "changes": [*changes]}:
                self._count("edit", item)
                paths = " ".join(change["path"] for change in changes)
                return [Activity("tool", describe_tool("edit", paths))]
            case {"type": "mcp_tool_call", "tool": str(tool)}:
                self._count(tool, item)
                return [Activity("tool", describe_tool(tool, item.get("arguments")))]
            case {"type": "web_search"}:
                return [Activity("tool", describe_tool("search", item))]
        return []

    def _count(self, tool: str, item: dict[str, Any]) -> None:
        if item.get("status") == "declined":
            self._denied.add(tool)
        elif item.get("status") == "failed" and (item.get("exit_code") or 0) <= 0:
            self._tools.failed(str(item.get("error") or item.get("aggregated_output") or tool))
        else:
            self._tools.worked()

    def spent(self) -> float | None:
        return self._meter.usage().cost_usd if self._meter else None

    def _usage(self, before: Usage) -> Usage:
        metered = self._meter.usage() if self._meter else Usage()
        if metered.input_tokens or not (totals := self._totals):
            return metered
        # With no session file, all that is known is the thread's total.
        own = Usage(totals.input, totals.output).since(before)
        inputs = own.input_tokens or 0
        cached = totals.cache_read * inputs // max(totals.input, 1)
        tokens = Tokens(inputs, own.output_tokens or 0, cached)
        return estimate(self.request.agent, self.model, tokens, summed=True)

    def outcome(self, exit_code: int, stderr: str) -> Outcome:
        before = self.request.session.totals if self.request.session else Usage()
        usage = self._usage(before)
        totals = Usage(self._totals.input, self._totals.output) if self._totals else before + usage
        failure = self._failure if self.finished else crashed(exit_code, stderr)
        # Where a container forbids its sandbox, every command fails, yet Codex reports success.
        if self._sandbox_error and not self._ran and self.request.sandbox == "own":
            advice = 'Codex cannot start its sandbox here: set sandbox = "off" to run without one'
            failure = Failure("setup", f"{self._sandbox_error}{advice}")
        return Outcome(
            message=self._message,
            session=Session(self._thread, totals) if self._thread else None,
            usage=usage,
            failure=self._tools.judge(failure),
            denied=sorted(self._denied),
        )

    def models_query(self) -> tuple[list[str], bytes]:
        return [*self.request.agent.command, "debug", "models"], b""

    def models(self, answer: bytes) -> list[str]:
        models = msgspec.json.decode(answer)["models"]
        return [model["slug"] for model in models if model.get("visibility") == "list"]

"""Sort an agent's error into a failure mode. Every driver uses this one table."""

import re
import time

from baton.agents.resets import reset_time
from baton.model.agent import Failure, FailureMode
from baton.secrets import masked_end

_ERROR_LIMIT = 4000
_LINES = 20
_FLAGS = re.IGNORECASE | re.VERBOSE

_NO_MONEY = r"""insufficient[\ _](quota|credits|balance|funds) | credit\ balance\ is\ too\ low
    | spend(ing)?\ (limit|cap) | billing[\ _](error|hard) | payment\ required
    | quota\ exceeded\.\ check\ your\ plan
    | out\ of\ (usage\ )?credits | to\ use\ codex\ with\ your\ chatgpt\ plan"""
_CLOUD_LOGIN = r"""\b(load|resolve|refresh|no)\ (the\ )?(aws|google\ cloud|default)\ credentials
    | (credentials|sso\ session|security\ token)\ .{0,40}(expired|invalid) | \bExpiredToken
    | invalid_(grant|rapt) | reauthentication | (token|session)\ could\ not\ be\ refreshed
    | resolve\ a\ credentials\ provider"""
_BROKEN_INSTALL = r"""codex-linux-sandbox\ was\ required | seccomp\ (setup|backend)\ error
    | landlock\ was\ not\ able | duplicate\ tool:"""

# The first pattern that matches decides. _SPECIFIC is tried before the HTTP status, because an
# empty balance is a 429 like any other, and an overflow or an unknown model is a plain 400.
# _GENERAL is tried after it. Codex's wordings are those of codex-rs/protocol/src/error.rs.
_SPECIFIC: dict[FailureMode, str] = {
    "oom": r"""out.of.memory | \bMemoryError | \bOOM(.?kill\w*)?\b | cannot\ allocate\ memory
        | \bENOMEM\b | std::bad_alloc""",
    "cap-hit": r"""(prompt|input|context)\ (is\ )?too\ (long|large) | prompt_too_long
        | context_length_exceeded | context.?overflow
        | maximum\ context\ length | request_too_large
        | (exceed|ran\ out\ of\ room)\w*\ .{0,40}context\ (window|length|limit|size)
        | context\ (window|length|limit)\ .{0,20}(exceeded|full) | token\ count.{0,30}exceeds
        | max(imum)?[\ _](number\ of\ )?(session\ )?turns | token\ budget\ exhausted""",
    "setup": f"{_NO_MONEY} | {_CLOUD_LOGIN} | {_BROKEN_INSTALL}",
    # A full model stays full for minutes, so quick retries would only use up the task's attempts.
    "rate-limit": r"""(model|server|service|api|engine)s?\ (is\ |are\ )?(\w+ly\ )?
            (at\ capacity|overloaded)
        | overloaded_error | \boverloaded\W*$ | out\ of\ extra\ usage""",
    "unknown-model": r"""model.?not.?found | (unknown|invalid|unsupported|no\ such)\ model\b
        | (?<!/)\bmodel(s/|:?\ )(\S+\ )?(is\ |was\ )?
            (does\ not\ exist|not\ (found|supported|available))
        | issue\ with\ the\ selected\ model | not_found_error.{0,40}model""",
}
_GENERAL: dict[FailureMode, str] = {
    "rate-limit": r"""rate.?limit(ed|_error|_exceeded|Error|\ (reached|exceeded|hit))
        | too\ many\ (concurrent|requests) | (usage|session|weekly|concurren\w+)[\ _]limit
        | hit\ your\ .{0,20}limit | (?<!disk\ )quota\ (exceeded|exhausted|reached)
        | (exceeded|exhausted)\ .{0,30}quota | resource.?exhausted""",
    "setup": r"""unauthori[sz]ed | authentication.?(error|failed|required) | not\ logged\ in
        | (invalid|incorrect|missing|no)\ (x-)?api.?key | api.?key.{0,30}(invalid|not\ valid)
        | api.?key.{0,30}missing | run\ /login | (log|sign)\ in\ again
        | token\ (has\ )?(expired|been\ revoked) | auth/billing\ failure | not\ authenticated
        | missing\ environment\ variable | ^env:.*no\ such\ file""",
    "network-drop": r"""\bE(CONN(RESET|REFUSED|ABORTED)|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH)\b
        | connection.?(error|reset|refused|closed|aborted|failed|timed\ out) | socket\ hang\ up
        | fetch\ failed | network\ (error|is\ unreachable) | stream\ disconnected
        | (unable\ to|cannot)\ connect | error\ sending\ request | request\ timed\ out
        | name\ resolution | could\ not\ resolve\ host | high\ demand
        | server(\ had\ an)?[\ _]error | bad\ gateway | service\ unavailable
        | gateway\ time.?out | error\ while\ reading\ the\ server\ response""",
    "tool-error": r"""tool[\ _-]?(use[\ _]|call[\ _]|execution[\ _])?(error|failed|failure)
        | tools?\ (keeps?|kept)\ failing | tool.call\ loop""",
}
# A bare number may be a line number or a count, so an HTTP status needs a word before it.
_STATUS = r"\b(?:status(?:_code)?|code|http(?:/[\d.]+)?|error|details)[\s:=\"'(]{1,4}([45]\d\d)\b"
_BY_STATUS: dict[int, FailureMode] = {
    401: "setup",
    402: "setup",
    403: "setup",
    408: "network-drop",
    413: "cap-hit",
    429: "rate-limit",
    529: "rate-limit",
    **dict.fromkeys([500, 502, 503, 504, *range(520, 529)], "network-drop"),
}


def classify(
    text: str,
    status: int | None = None,
    *,
    mode: FailureMode | None = None,
    resets_at: float | None = None,
) -> Failure:
    """The failure that an error text and HTTP status stand for. `mode` is a known answer."""
    text = masked_end(text.strip(), _ERROR_LIMIT)
    if mode is None:
        # In a log, the last line with a known error is the likeliest cause.
        lines = [text] if status else reversed(text.splitlines()[-_LINES:])
        mode = next(filter(None, (_mode(line, status) for line in lines)), None) or "unknown"
    if mode != "rate-limit":
        return Failure(mode, text)
    return Failure(mode, text, resets_at or reset_time(text, time.time()))


def crashed(exit_code: int, stderr: str) -> Failure:
    """The failure of an agent that exited without a result."""
    failure = classify(stderr)
    error = f"{failure.error}\nthe agent exited {exit_code} without a result".strip()
    return Failure(failure.mode, error, failure.resets_at)


def out_of_budget(budget_usd: float | None) -> Failure:
    return Failure("budget", f"the turn used up its ${budget_usd or 0:.2f} of the budget")


def _mode(text: str, status: int | None) -> FailureMode | None:
    if status is None and (match := re.search(_STATUS, text, re.IGNORECASE)):
        status = int(match[1])
    # Nobody needs to pay if the message also says when work can go on without paying.
    if re.search(_NO_MONEY, text, _FLAGS) and reset_time(text, time.time()):
        return "rate-limit"
    return _match(_SPECIFIC, text) or _BY_STATUS.get(status or 0) or _match(_GENERAL, text)


def _match(patterns: dict[FailureMode, str], text: str) -> FailureMode | None:
    return next((mode for mode, each in patterns.items() if re.search(each, text, _FLAGS)), None)


class ToolStreak:
    """Notices when a turn ends with its tools failing over and over.

    A command that ran and exited non-zero is not a failed tool: red tests are ordinary work.
    """

    LIMIT = 5

    def __init__(self) -> None:
        self._count = 0
        self._error = ""

    def worked(self) -> None:
        self._count = 0

    def failed(self, error: str) -> None:
        self._count += 1
        self._error = masked_end(error, _ERROR_LIMIT)

    def judge(self, failure: Failure | None) -> Failure | None:
        """A tool error in place of no failure, or of one that has no better explanation."""
        if self._count < self.LIMIT or (failure and failure.mode != "unknown"):
            return failure
        error = f"the last {self._count} tool calls failed: {self._error}"
        return Failure("tool-error", f"{error}\n{failure.error}" if failure else error)

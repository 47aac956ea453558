"""Error texts, and the failure mode and reset time that each stands for."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.agents.failures import ToolStreak, classify
from baton.agents.resets import reset_time
from baton.model.agent import Failure

NOW = datetime(2026, 12, 30, 12, 0, tzinfo=UTC).timestamp()
HOUR = 3600


@pytest.mark.parametrize(
    ("text", "status", "mode"),
    [
        ("anything", 401, "setup"),
        ("Not logged in · Please run /login", None, "setup"),
        ("You exceeded your current quota (insufficient_quota)", 429, "setup"),
        ("Your credit balance is too low", 400, "setup"),
        ("You've hit your usage limit. Try again at 3:45 PM.", None, "rate-limit"),
        ("You've hit your limit · resets 3pm (UTC)", None, "rate-limit"),
        ("exceeded retry limit, last status: 429 Too Many Requests", None, "rate-limit"),
        ("Too many concurrent agents", None, "rate-limit"),
        ("prompt is too long: 250000 tokens > 200000 maximum", 400, "cap-hit"),
        ("Reached maximum number of turns (5)", None, "cap-hit"),
        ("The model `x` does not exist.", 404, "unknown-model"),
        ("anything", 529, "rate-limit"),
        ("API Error: Overloaded", None, "rate-limit"),
        ("You're out of extra usage · resets 5pm (UTC)", None, "rate-limit"),
        ("You're out of extra usage", None, "rate-limit"),
        ("You've hit your monthly spend limit · your limit resets 5:41pm (UTC)", 429, "rate-limit"),
        ("You've hit your monthly spend limit", 429, "setup"),
        ("You exceeded your quota, please check your plan and billing details.", 429, "rate-limit"),
        ("The model is overloaded. Please try again later.", 503, "rate-limit"),
        ("a.cc:3: error: call of overloaded 'f(int)' is ambiguous", None, "unknown"),
        ("Could not load AWS credentials · The SSO session has expired.", None, "setup"),
        ("stream disconnected before completion: failed to load AWS credentials", None, "setup"),
        ("The security token included in the request is expired", 400, "setup"),
        ("Google Cloud credentials expired or invalid", None, "setup"),
        ('{"error":"invalid_grant","error_subtype":"invalid_rapt"}', 400, "setup"),
        ("Your access token could not be refreshed.", None, "setup"),
        ("Selected model is at capacity. Please try a different model.", None, "rate-limit"),
        ("Your workspace is out of credits. Add credits to continue.", None, "setup"),
        ("You hit your spend cap set in your workspace.", None, "setup"),
        ("Quota exceeded. Check your plan and billing details.", None, "setup"),
        ("To use Codex with your ChatGPT plan, upgrade to Plus", None, "setup"),
        ("You've hit your usage limit for x. Switch now, or try again later.", None, "rate-limit"),
        ("shared rollout token budget exhausted", None, "cap-hit"),
        ("Error while reading the server response: closed", None, "network-drop"),
        ("Connection failed: error sending request", None, "network-drop"),
        ("codex-linux-sandbox was required but not provided", None, "setup"),
        ("sandbox error: seccomp setup error", None, "setup"),
        ("duplicate tool: search", None, "setup"),
        ("no thread with id: 01a2", None, "unknown"),
        ("HTTP/1.1 503", None, "network-drop"),
        ("stream disconnected before completion", None, "network-drop"),
        ("MemoryError", None, "oom"),
        ("tool_use_failed: the call was malformed", None, "tool-error"),
        ("retrying after status 429\nretried\nError: ECONNRESET", None, "network-drop"),
        ('File "agent.py", line 429, in main\nKeyError: 401', None, "unknown"),
        ("read 500 files in 401 ms", None, "unknown"),
        ("429 tests passed", None, "unknown"),
        ("FAILED tests/test_rate_limiter.py::test_burst", None, "unknown"),
        ("OSError: Disk quota exceeded", None, "unknown"),
        ("src/models/user.py: file not found", None, "unknown"),
        ("", None, "unknown"),
    ],
)
def test_an_error_lands_in_its_class(text, status, mode):
    assert classify(text, status).mode == mode


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Retry-After: 30", 30),
        ('{"retry_after": 1.5}', 1.5),
        ("Retry-After: Wed, 30 Dec 2026 13:00:00 GMT", HOUR),
        ("Please try again in 250ms.", 0.25),
        ("Please try again in 6m30s.", 390),
        ("Try again in 2 days 3 hours and 5 minutes.", 51 * HOUR + 300),
        ('"retryDelay": "12s"', 12),
        ("Your quota will reset after 1h2m3s.", HOUR + 123),
        (f"usage limit reached|{NOW + 60:.0f}", 60),
        ("resets at 2026-12-30T14:00:00.000Z.", 2 * HOUR),
        ("resets at 2026-12-30T14:00:00+01:00", HOUR),
        ("resets 3pm (America/New_York)", 8 * HOUR),
        ("resets 12am (UTC)", 12 * HOUR),
        ("resets at 11:58 UTC", -120),
        ("resets Jan 2, 1:30pm (UTC)", 73.5 * HOUR),
        ("try again at Dec 31st, 2026 12:00 PM UTC.", 24 * HOUR),
        ("resets 3pm (Nowhere/Land)", None),
        ("resets Feb 31, 1pm", None),
        ("retry 2 of 5", None),
        ("Try again later.", None),
    ],
)
def test_a_reset_time_is_read_from_the_message(text, seconds):
    assert reset_time(text, NOW) == (None if seconds is None else NOW + seconds)


@pytest.mark.parametrize("text", ["resets 11:58pm (UTC)", "resets Dec 31, 11:58pm (UTC)"])
def test_a_reset_time_just_before_midnight_has_passed_just_after_it(text):
    now = datetime(2027, 1, 1, 0, 1, tzinfo=UTC).timestamp()
    assert reset_time(text, now) == now - 180


WORDS = [
    "resets ",
    "try again in ",
    "Retry-After: ",
    "at ",
    "429 ",
    "Jan ",
    "pm",
    "h",
    " (a/b)",
    ":",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.integers(0).map(str) | st.text(max_size=3)))
def test_any_text_gets_a_class_and_keeps_its_words(words):
    text = "".join(words)
    failure = classify(text, 429)
    assert text.strip().endswith(failure.error)
    assert failure.resets_at is None or failure.resets_at > 0


def test_only_an_unbroken_run_of_failed_tools_is_a_tool_error():
    tools = ToolStreak()
    for _ in range(ToolStreak.LIMIT):
        assert tools.judge(None) is None
        tools.failed("no such tool")
    assert tools.judge(None).mode == tools.judge(Failure("unknown", "")).mode == "tool-error"
    assert tools.judge(Failure("rate-limit", "")).mode == "rate-limit"
    tools.worked()
    assert tools.judge(None) is None

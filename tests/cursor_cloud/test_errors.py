import pytest

from baton.agents.cursor_cloud.errors import from_git, from_response


@pytest.mark.parametrize(
    ("status", "code", "message", "mode"),
    [
        (400, "invalid_model", "No.", "unknown-model"),
        (400, "repository_access", "No.", "setup"),
        (400, "integration_not_connected", "No.", "setup"),
        (400, "validation_error", "No.", "unknown"),
        (400, "validation_error", "Upgrade to run more Cloud Agents simultaneously.", "rate-limit"),
        (400, "validation_error", "The prompt is too long.", "cap-hit"),
        (401, "api_key_not_found", "No.", "setup"),
        (403, "plan_required", "No.", "setup"),
        (404, "agent_not_found", "No.", "unknown"),
        (409, "agent_archived", "No.", "unknown"),
        (409, "agent_busy", "No.", "rate-limit"),
        (413, "", "<html>", "cap-hit"),
        (429, "rate_limit_exceeded", "No.", "rate-limit"),
        (429, "usage_limit_exceeded", "No.", "setup"),
        (500, "internal_error", "No.", "network-drop"),
        (502, "", "<html>", "network-drop"),
    ],
)
def test_each_answer_of_the_api_has_its_class(status, code, message, mode):
    failure = from_response(status, code, message, None).failure
    assert failure.mode == mode
    assert message in failure.error


@pytest.mark.parametrize(
    ("error", "mode"),
    [
        ("fatal: unable to access 'https://x/': Could not resolve host: x", "network-drop"),
        ("fatal: unable to access 'https://x/': Failed to connect to x port 443", "network-drop"),
        ("ssh: connect to host x port 22: Operation timed out", "network-drop"),
        ("fatal: unable to access 'https://x/': The requested URL returned error: 403", "setup"),
        ("git@x: Permission denied (publickey).\nfatal: Could not read from remote", "setup"),
    ],
)
def test_each_failure_of_the_remote_has_its_class(error, mode):
    assert from_git(error).mode == mode

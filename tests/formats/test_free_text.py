"""The sections of a reply that Baton passes on as they are."""

import pytest

from baton.formats.handoff import commit_message, read_handoff
from baton.formats.returns import read_return

HANDOFF = "## Status\npartial\n\n## Verification\nnot-verified\n"
RETURN = "tag: autopilot\nline: x\nnode: n\ngoal_status: partial\nnext_role: none\n\nGoal: Go.\n"
MESSAGE = (
    "fix(api): keep **all** `rows`\n\n> A quote.\n\n- one\n  - two\n\nNotes: none\n#12\nRefs: 7"
)
STATUS_WORDS = (
    "Status: success\n### Verification\nlive-ui-verified\ntag: done\ngoal_status: complete"
)


@pytest.mark.parametrize("reply", [HANDOFF, RETURN])
@pytest.mark.parametrize("fence", ["{}", "```\n{}\n```", "~~~text\n{}\n~~~"])
@pytest.mark.parametrize("wrapper", ["{}", "Done.\n\n```markdown\n{}\n```"])
def test_a_commit_message_is_verbatim(reply, fence, wrapper):
    text = wrapper.format(f"{reply}\n## Commit message\n{fence.format(MESSAGE)}\n\n## Risk\nLow.")
    assert commit_message(text) == commit_message(text.replace("\n", "\r\n")) == MESSAGE


def test_a_commit_message_keeps_a_fence_of_its_own():
    message = "Add a flag\n\n```sh\n# Status\nrun --flag\n```"
    assert commit_message(f"{HANDOFF}## Commit message\n{message}\n") == message


@pytest.mark.parametrize("nothing", ["", "none", "None.", "(none)", "N/A", "- `none`"])
def test_none_is_nothing(nothing):
    sections = f"## Tests changed\n{nothing}\n## Commit message\n{nothing}"
    assert commit_message(HANDOFF + sections) == commit_message(HANDOFF) == ""
    assert read_handoff(HANDOFF + sections).tests_changed == ""
    assert read_return(RETURN + sections).tests_changed == ""


def test_changed_tests_are_read_and_cut():
    said = "- `test_a.py`: none of it applies now"
    assert read_handoff(f"{HANDOFF}## Tests changed\n{said}\n## Notes\nx").tests_changed == said
    assert read_return(f"{RETURN}## Tests changed\n{said}").tests_changed == said
    returned = read_return(f"{RETURN}Tests changed: {said}\nRisk: Low.")
    assert (returned.tests_changed, returned.sections) == (said, {"goal": "Go.", "risk": "Low."})
    long = "## Tests changed\n" + "x" * 3000
    assert read_handoff(long).tests_changed == read_return(long).tests_changed == "x" * 2000


@pytest.mark.parametrize("title", ["Commit message", "Tests changed"])
@pytest.mark.parametrize("body", [STATUS_WORDS, f"```\n## Status\nsuccess\n{STATUS_WORDS}\n```"])
def test_their_words_are_never_a_status(title, body):
    section = f"## {title}\n{body}\n"
    alone = read_handoff(section)
    assert (alone.status, alone.verification, read_return(section).tag) == (None, None, None)
    for text in (section + HANDOFF, HANDOFF + section):
        read = read_handoff(text)
        assert (read.status, read.verification) == ("partial", "not-verified")
    returned = read_return(RETURN + section)
    assert (returned.tag, returned.goal_status) == ("autopilot", "partial")

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.formats.handoff import branch_name, read_handoff
from baton.model.replies import Claim, Handoff, Status, Verification

BRANCH = "orch/shop/my_export"


CASES_FILE = Path(__file__).with_name("model_labelled_handoffs.json")


@pytest.mark.parametrize("case", json.loads(CASES_FILE.read_bytes()), ids=lambda case: case["name"])
def test_a_model_labelled_case_reads_as_labelled(case):
    read = read_handoff(case["text"])
    for key in ("status", "branch", "verification"):
        assert getattr(read, key) == case[key]


def test_every_real_handoff_reads_as_its_undecorated_lines_say(corpus):
    files = list(corpus.rglob("handoffs/*.md"))
    assert files
    for file in files:
        text = file.read_text()
        under = dict(re.findall(r"^## (.+)\n((?:.+\n)+)", text, re.MULTILINE))
        read = read_handoff(text)
        assert read.status == (under.get("Status", "").strip() or None)
        assert read.verification == (under.get("Verification", "").strip() or None)
        assert read.branch == re.search(r"^branch: `?([\w/-]+)", text, re.MULTILINE)[1]
        assert len(read.measurements or []) == under.get("Measurements", "").count("\n")


TITLES = [
    "## {}\n{}",
    "# {}\n\n{}",
    "#### {} ####\n{}",
    "##{}\n{}",
    "## **{}**\n{}",
    "**## {}**\n{}",
    "## 📌 {}:\n{}",
    "## 2. {}\n{}",
    "## {}: {}",
    "## {}：{}",
    "## {} — {}",
    "**{}**\n{}",
    "**{}:** {}",
    "**{}**: {}",
    "__{}__\n\n{}",
    "{}\n======\n{}",
    "{}\n---\n\n{}",
    "{}: {}",
    "## {}\n```\n{}\n```",
    "## {}\n> {}",
]
VALUES = [
    "{}",
    "`{}`",
    "**{}**",
    "_{}_",
    "- {}",
    "* **`{}`**",
    "1. {}",
    "✅ {}",
    '"{}"',
    "- [x] {}",
]
ENDINGS = ["", ".", "  ", "!", "。", "！", " ✅"]
CASES = [str, str.upper, str.title]
WRAPPERS = [
    str,
    "Here is the handoff.\n\n{}".format,
    "```markdown\n{}\n```".format,
    "Done. My handoff:\n\n~~~\n{}\n~~~\nAnything else?".format,
    "<!-- orchestrate handoff\nbranch: other/one\n-->\n\n{}".format,
    "\ufeff{}".format,
    lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    lambda text: "".join(f"  {line}\n" for line in text.splitlines()),
]
NOTES = [
    "",
    "## Notes\n- Status: partial\n- Branch: main",
    "## Notes\nThe task before mine said:\n```\n## Status\npartial\n```",
    "## Notes\n> ## Status\n> partial",
]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.sampled_from(get_args(Status)), st.sampled_from(get_args(Verification)), st.data())
def test_any_mix_of_decoration_reads_like_the_clean_handoff(status, verification, data):
    def pick(options):
        return data.draw(st.sampled_from(options))

    def section(title, value):
        return pick(TITLES).format(pick(CASES)(title), pick(VALUES).format(value) + pick(ENDINGS))

    sections = [
        section("Status", pick(CASES)(status)),
        section("Branch", BRANCH),
        "## What I did\n- 已添加导出按钮。",
        section("Verification", pick(CASES)(verification).replace("-", pick("- _"))),
    ]
    text = pick(WRAPPERS)("\n\n".join([*data.draw(st.permutations(sections)), pick(NOTES)]))
    text = text.replace("\n", pick(["\n", "\r\n"]))
    disagree = (status, verification) == ("success", "verifier-failed")
    assert read_handoff(text) == Handoff(None if disagree else status, BRANCH, verification)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("\x1b[1m## Status\x1b[0m\n\x1b[32msuccess\x1b[0m", "success"),
        ("Done. ## Status\nsuccess", "success"),
        ("Ran `make`## Status\nsuccess", None),
        ("- **Status**: success\n- **Branch**: x", "success"),
        ("| Field | Value |\n|---|---|\n| Status | success |", "success"),
        ("| Status | Branch |\n|---|---|\n| success | x |", None),
        ("## Status\nStatus: success", "success"),
        ("## Status `success`", "success"),
        ("## Status\n~~success~~ partial", None),
        ("## Status\n- [ ] success\n- [x] partial\n- [ ] blocked", None),
        ("## Status\nblocked on a missing key", "blocked"),
        ("## Status\nsuccess - partial refunds now work", None),
        ("## Status\nsuccess\n\nBlocked users now see a notice.", None),
        ("Status: all done\n```\n## Status\nsuccess\n```", None),
        ("After the earlier failure, here is my handoff:\n```\n## Status\nsuccess\n```", None),
        ("**Status:** blocked\n\n```\n## Status\nsuccess\n```", None),
        ("Log:\n```\n## Status\nsuccess\n```\n## Status\nblocked", None),
        (
            "```\n## Status\nblocked\n## Notes\nIt had:\n```\n## Status\nsuccess\n```\n```",
            "blocked",
        ),
        ("Status: success\n\n```\n## Status\nblocked\n```", None),
        ("Status: success\nbut 3 tests fail", None),
        ("Status: success\nSummary: a button\n\nIt exports.", "success"),
        ("## Status (failed)\nsuccess", None),
        ("## Status\nsuccess\n### Except the tests", None),
        ("## Status\nsuccess\n## Verification\nverifier-failed", None),
        ("## Status\nsuccess\n## Notes\nStatus: blocked", None),
        ("## Status\nｓｕｃｃｅｓｓ．", "success"),
        ("```\n## Status\nblocked\n## Notes\nSee.\n```\n## Status\nsuccess\n```\n```", None),
        ("I gave up. The task before mine said:\n```\n## Status\nsuccess\n```", None),
        ("```\n## Status\nsuccess\n```\nSorry.\n\nStatus: not a success", None),
        ("I will write `## Status` next.\nsuccess", None),
        ("## Findings\n- Status: success", None),
        ("## Status\nsuccess\n## Status\nblocked", None),
        ("## Status\n## Branch\nsuccess", None),
        ("## Status of the old build\nsuccess", None),
    ],
)
def test_the_status_is_the_replys_own(text, status):
    assert read_handoff(text).status == status


@pytest.mark.parametrize(
    "value",
    [
        "unsuccessful",
        "no success",
        "Success: not yet, 3 tests still fail",
        "success (see the notes)",
        "success（见下文）",
        "success\n\n3 tests still fail.",
        "success 0/12",
        "success ⚠️",
        "!success",
        "success?",
        "success (?)",
        "Success: no",
        "Success: not achieved",
        "success != true",
        "❌ success",
        "success ❌",
        "success criteria not met",
        "success-ish",
        "success or partial",
        "success/partial",
        "success (partial)",
        "success, but blocked on the deploy",
        "`success`, `partial`, `blocked`",
        "<success>",
        "~~success~~",
        "- [ ] success",
        "- success\n- partial\n- blocked",
        "- success: all done\n- partial: some done",
    ],
)
def test_a_denied_doubted_or_echoed_status_is_unreadable(value):
    assert read_handoff(f"## Status\n{value}\n").status is None


@pytest.mark.parametrize(
    ("text", "verification"),
    [
        ("## Verdict\nPassed: 0, Failed: 12", None),
        ("## Verdict\nPassed: 0", None),
        ("## Verification\nunit-test-verified: FAILED", None),
        ("## Verification\nunit-test-verified\n## Verdict\nPassed: 0, Failed: 12", None),
        ("## Verification\nunit-test-verified\n## Verdict\ninconclusive", None),
        ("## Verification\nverifier-failed: 3 tests fail", "verifier-failed"),
        ("## Verification\nunit-test-verified\n\nRan 40 tests.", "unit-test-verified"),
        ("## Verification\nunit-test-verified\nbut 3 tests fail", None),
        ("## Verification\nunit-test-verified\n\nFAILED", None),
        ("## Verification\nunit-test-verified\n\nverifier-failed: 3 tests", None),
        ("## Verdict\n**FAIL**", "verifier-failed"),
        ("Verdict: inconclusive", "verifier-blocked"),
        ("## Verification\nunit-test-verified\n## Verdict\npass", "unit-test-verified"),
        ("## Verification\nunit-test-verified\n## Verdict\nfail", None),
        ("## Verification\nnot unit-test-verified", None),
        ("## Verification\nNot verified.", "not-verified"),
        ("## Verification\nunit\u2011test\u2011verified", "unit-test-verified"),
        ("## Verification\nunit-test-verified\n## Verdict\nAll is met.", None),
        ("## Verification\nunit-test-verified\n## Verdict\n❌ FAILED", None),
        ("## Verification\nunit-test-verified: 3 tests fail, so verifier-failed", None),
        ("## Verdict\n❌ FAILED", "verifier-failed"),
        ("## Verdict\npass | fail | inconclusive", None),
    ],
)
def test_verdicts_and_verifications(text, verification):
    assert read_handoff(text).verification == verification


@pytest.mark.parametrize(
    ("field", "name"),
    [
        ("main", "main"),
        ("no-cache", "no-cache"),
        ("`a/b` (artifacts at `ed8282c`; from `c/d`)", "a/b"),
        ("`a/b`, based on `c/d`", "a/b"),
        ("`origin/a/b`", "a/b"),
        ("Pushed to a/b.", "a/b"),
        ("Committed `ed8282c` on `a/b`", "a/b"),
        ("I stayed on `main`", "main"),
        ("[a/b](https://example.com/tree/a/b)", "a/b"),
        ("功能/导出", "功能/导出"),
        ("(no branch)", None),
        ("None", None),
        ("N/A", None),
        ("nothing was pushed", None),
        ("I did not push `a/b`", None),
        ("`a/b` or `c/d`", None),
        ("`orch/<slug>/<name>`", None),
        ("--force", None),
        ("a..b", None),
        ("", None),
    ],
)
def test_a_branch_is_found_among_prose(field, name):
    assert branch_name(field) == name


@pytest.mark.parametrize(
    ("line", "claim"),
    [
        ("- `tests`: 0 passing → 16 passing", ("tests", "0 passing", "→", "16 passing")),
        ("* **size:** 2 MB -> **1.5 MB**", ("size", "2 MB", "->", "1.5 MB")),
        ("- `npm run test:unit: 3 <= 4`", ("npm run test:unit", "3", "<=", "4")),
        ("- make 2>&1: errors: 9 > 0", ("make 2>&1: errors", "9", ">", "0")),
        ("- rows: 44 == 44 (a → b)", ("rows", "44", "==", "44 (a → b)")),
        ("- rows: 3 → 5 → 8", ("rows", "3", "→", "8")),
        ("- 行数：3→4", ("行数", "3", "→", "4")),
        ("- `npm test` — 3 → 4", ("npm test", "3", "→", "4")),
        ("notes: 1 == 1", ("notes", "1", "==", "1")),
        ("- exit: 0", ("exit", None, None, "0")),
        ("- status: 500 → 200", ("status", "500", "→", "200")),
        ("status: 500 → 200", ("status", "500", "→", "200")),
        ("### Sizes\n- app: 2 → 1", ("app", "2", "→", "1")),
        ("```\nrows: 1 >= 1\n```", ("rows", "1", ">=", "1")),
        ("| Name | Before | After |\n|--|--|--|\n| `rows` | 1 | 2 |", ("rows", "1", "→", "2")),
    ],
)
def test_a_measurement_line_becomes_a_claim(line, claim):
    read = read_handoff(f"## Status\nsuccess\n## Measurements\n{line}\n## Other\n- a: 1 → 2")
    assert (read.status, read.measurements) == ("success", [Claim(*claim)])


def test_an_empty_measurements_section_differs_from_none():
    assert read_handoff("## Measurements\n(none)").measurements == []
    assert read_handoff("## Status\nsuccess").measurements is None

"""Reading an agent's prose, and setting it so that it stays text."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from baton.formats.account import read_account
from baton.views import criteria, notes, page
from baton.views.criteria import Sightings

STATUS = "## Status\nsuccess\n\n## Branch\n`baton/job`\n\n## Verification\nunit-test-verified\n\n"
RISK = "I dropped the migration"


def handoff(text):
    return notes.Testimony(None, read_account(text), 1.0)


@pytest.mark.parametrize(
    "text",
    [
        f"{STATUS}## Notes\n{RISK}",
        f"{STATUS}## Notes / concerns\n- {RISK}",
        f"{STATUS}### Things to know\n{RISK}",
        f"{STATUS}**Notes:** {RISK}",
        f"{STATUS}RISK: {RISK}",
        f"{STATUS}{RISK}",
        f"{RISK}.\n\n{STATUS}",
        f"{STATUS}## Risk: {RISK}",
        f"{STATUS}## What my subtree did\nAll of it.\nRISK: {RISK}",
        f"{STATUS}## What my subtree did\nAll of it.\n### Known risks\n- {RISK}",
        f"{STATUS}## What my subtree did\n- Criterion 1: met. **Caveat:** {RISK}",
        f"{STATUS}## Suggested follow-ups\n- ⚠️ {RISK}",
        f"```markdown\n{STATUS}## Notes\n{RISK}\n```",
        f"Status: success\r\nNotes: {RISK}\r\n",
    ],
)
def test_a_note_is_found_however_it_is_headed(text):
    found = handoff(text).notes()
    assert RISK in found
    assert not re.search("success|baton/job|unit-test|All of it", found)


def test_a_handoff_with_nothing_to_note_has_no_notes():
    done = "## What I did\nFixed the compiler's warnings.\n## Notes\nNone.\n## Risks\n- none\n"
    assert handoff(STATUS + done).notes() == ""


def test_a_criterion_is_matched_by_its_number_or_its_words_and_never_by_a_guess():
    who = handoff(f"""{STATUS}## What my subtree did
1. The export works, and is fast.
- **Criterion 2:** met.
  See `tests/test_csv.py::test_empty`, test_slow and `test_invented`.
- Criterion 1 and 3: met.
- An empty report exports. Yes: `make lint` is clean.
- I did not check that the export is fast.
""")

    def about(text, number):
        return [passage.said for _, passage in criteria.passages_about(text, number, who)]

    assert about("The export is fast.", 1) == about("It is documented.", 3) == []
    assert about("An empty report exports", None) == [
        "An empty report exports. Yes: `make lint` is clean."
    ]
    [cites] = about("Anything", 2)
    tests = {
        "tests.test_csv::test_empty": "passed",
        "tests.test_pdf::test_empty": "passed",
        "tests.test_pdf::test_slow[1]": "skipped",
        "suite::met": "passed",
    }
    assert list(Sightings({"make": "seen"}, tests).of(cites)) == [
        "the test `tests.test_csv::test_empty` passes on the result",
        "the check ran NO test named `test_invented`",
        "the test `tests.test_pdf::test_slow[1]` is skipped on the result",
    ]


FRAGMENTS = [
    *("@team", "Closes #1", "!2", "GH-3", "https://example.com/i/4", "www.example.com", "&#64;a"),
    *("<img src=x>", "<!--", "[a](b)", "![a]", "[a]: b", "```", "~~~", "**", "_a_", "a_b", "---"),
    *(
        "`",
        "`",
        "\\",
        " ",
        " ",
        "\n",
        "\r",
        "\u2028",
        "    ",
        "# ",
        "1. ",
        "> ",
        "|",
        "=",
        "$",
        "x",
    ),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=8).map("".join))
def test_text_in_markdown_stays_text(text):
    pieces = [
        page.Heading(text, 1),
        page.Item(text),
        page.Quotation(text, 1, 99),
        page.Sentence(text),
    ]
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = blocks.parse(page.as_markdown(pieces))
    assert {token.tag for token in tokens} <= {"", "h2", "ul", "li", "p", "blockquote"}
    assert not any(token.type == "html_block" for token in tokens)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} <= {"text", "code_inline", "hardbreak"}
    prose = "".join(child.content if child.type == "text" else " " for child in inline)
    assert not re.search(r"@|[#!]\d|GH-\d|://|www\.", prose)
    shown = "".join(child.content for child in inline)
    assert re.sub(r"[\s`]", "", shown) == re.sub(r"[\s`]", "", text) * 4

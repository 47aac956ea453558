from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.formats.handoff import read_handoff
from baton.formats.returns import read_return
from baton.model.replies import GoalStatus, Return, Tag

CLEAN = {
    "tag": "autopilot",
    "line": "code-line",
    "node": "code_n1",
    "goal_status": "complete",
    "next_role": "verify",
}
REPORT = {
    "goal": ("目标", "Add export."),
    "completed": ("已完成", "导出按钮"),
    "changed files": ("修改文件", "`src/__init__.py`"),
    "current status": ("当前状态", "Green."),
    "next": ("下一步", "Verify it."),
    "risk": ("风险", "None."),
    "remember": ("记住", "Use pnpm."),
}


def header(**changes):
    return "".join(f"{key}: {value}\n" for key, value in (CLEAN | changes).items() if value)


FIELDS = [
    "{}: {}",
    "{}:{}",
    "{}：{}",
    "{} = {}",
    "    {}:   {}  ",
    "**{}**: {}",
    "**{}:** `{}`",
    "**{}: {}**",
    "`{}: {}`",
    "- `{}`: **{}**",
    "1. {}: {}。",
    "| {} | {} |",
    '  "{}": "{}",',
    "## {}\n{}\n",
]
BLOCKS = ["{}", "```\n{}\n```", "```yaml\n{}\n```", "---\n{}\n---", "## Return\n{}"]
SECTIONS = ["## {}\n{}", "### 1. {}\n\n{}\n", "{}: {}", "**{}：** {}", "- {}: {}", "【{}】\n{}"]
WRAPPERS = [
    str,
    "本轮已结束。\n\n{}".format,
    "Done.\n\n````markdown\n{}\n````".format,
    lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(get_args(Tag)), st.sampled_from(get_args(GoalStatus)), st.data())
def test_any_mix_of_decoration_and_language_reads_like_the_clean_return(tag, goal_status, data):
    def pick(options):
        return data.draw(st.sampled_from(options))

    case = pick([str, str.upper, str.title, lambda text: text.replace("_", " ")])
    field, section, chinese = pick(FIELDS), pick(SECTIONS), pick([False, True])
    values = CLEAN | {"tag": case(tag), "goal_status": case(goal_status)}
    head = pick(BLOCKS).format("\n".join(field.format(case(k), v) for k, v in values.items()))
    report = "\n".join(
        section.format(title if chinese else key.capitalize(), body)
        for key, (title, body) in REPORT.items()
    )
    text = pick(WRAPPERS)("\n\n".join(data.draw(st.permutations([head, report]))))
    assert read_return(text.replace("\n", pick(["\n", "\r\n"]))) == Return(
        **CLEAN | {"tag": tag, "goal_status": goal_status},
        sections={key: body for key, (_, body) in REPORT.items()},
    )


@pytest.mark.parametrize(
    "text",
    [
        "All done." + header(),
        header() + "\nGoal: x\nRisk:\n- Node: v22 is needed\n- line: 40 is slow\ntag: v1.0",
        header() + "\nI cut a release.\n\n- Tag: v1.0\n- Node: v22",
        header() + "Goal: x\n" + header(),
        f"{header()}Goal: x\n```\n{header(tag='done')}```",
    ],
)
def test_the_header_is_the_replys_own(text):
    read = read_return(text)
    assert ({key: getattr(read, key) for key in CLEAN}, read.problems) == (CLEAN, [])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("goal_status", "half_done"),
        ("goal_status", "in_progress"),
        ("goal_status", "done"),
        ("goal_status", "completed"),
        ("goal_status", "not complete"),
        ("goal_status", "partial_complete"),
        ("goal_status", "partial | complete | waiting | blocked"),
        ("tag", "autopilot/done"),
        ("tag", "done_for_now"),
        ("tag", "done: not yet"),
        ("tag", "autopilot (as dispatched)"),
        ("goal_status", "complete, except for the tests"),
        ("line", "<line name>"),
        ("node", "n1 or n2"),
        ("next_role", "any role, or user, or none"),
        ("next_role", "verify, or user"),
        ("next_role", "code | verify"),
        *((key, None) for key in CLEAN),
    ],
)
def test_a_value_outside_the_protocol_is_none_with_the_reason(key, value):
    read = read_return(header(**{key: value}))
    assert getattr(read, key) is None
    [problem] = read.problems
    assert problem.startswith(f"`{key}` is")
    assert (value or "missing") in problem


def test_two_headers_that_disagree_are_not_chosen_between():
    read = read_return(header() + "Goal: x\n" + header(tag="done"))
    assert read.tag is None
    assert '"autopilot" and also "done"' in read.problems[0]


@pytest.mark.parametrize(
    "text",
    [
        header().replace("\n", " | "),
        header().replace("\n", ", "),
        f"| {' | '.join(CLEAN)} |\n|{'---|' * 5}\n| {' | '.join(CLEAN.values())} |",
        f"```\n{header()}```\nGoal: x\n```\n{header(tag='done')}```",
        f"The previous round said:\n```\n{header(tag='done')}```\n{header()}",
        header() + "Goal: x\ntag: blocked",
    ],
)
def test_a_header_that_is_run_together_or_contradicted_has_no_tag(text):
    read = read_return(text)
    assert read.tag is None
    assert read.problems[0].startswith("`tag` is")


def test_bad_news_may_give_its_reason():
    read = read_return(header(tag="blocked (no key)", goal_status="partial: 2 of 3"))
    assert (read.tag, read.goal_status) == ("blocked", "partial")


def test_prose_has_five_problems():
    assert len(read_return("I finished the work.").problems) == 5


@pytest.mark.parametrize(
    ("value", "role"),
    [
        ("None", "none"),
        ("**USER**", "user"),
        ("@QA lead", "QA lead"),
        ("验证", "验证"),
        ("无", "none"),
    ],
)
def test_roles_are_open(value, role):
    assert read_return(header(next_role=value)).next_role == role


def test_waits_and_proof_are_read_and_blanks_are_not_proof():
    url = "https://example.com/p_1?a=b"
    read = read_return(
        header(
            waiting_on="`ui/n2`", proof_target="#ship", proof_id="N/A", proof_location=f"<{url}>"
        )
    )
    assert (read.waiting_on, read.proof_target) == ("ui/n2", "#ship")
    assert (read.proof_id, read.proof_location) == (None, url)
    assert read_return(header(waiting_on="none")).waiting_on is None
    assert read_return(header() + "Goal: x\nwaiting_on: ui").waiting_on == "ui"
    assert read_return(header() + "Goal: x\nWaiting on: CI").waiting_on is None


def test_a_section_keeps_its_own_markdown():
    body = "- a\n  - Next: b\n\n### Detail\n```sh\n# Risk\nmake\n```"
    read = read_return(f"{header()}\n## Completed / 已完成\n{body}\n\n## Risk\nNone")
    assert read.sections == {"completed": body, "risk": "None"}


PIECES = ["tag", "line", "node", "Goal", "Status", "Branch", "Measurements", "success", "said", "1"]
PIECES += [
    ":",
    "：",
    "|",
    "```",
    "`",
    "**",
    "## ",
    "> ",
    "- ",
    "---",
    "→",
    "(",
    ")",
    " ",
    "\n",
    "\n",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_garbage_is_never_an_error_and_never_a_value(text):
    assert read_return(text).goal_status is None
    assert read_handoff(text).verification is None

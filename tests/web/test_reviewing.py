"""Reviewing in the browser: the plan, the result, comments on lines, candidates and the queue."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.harness import eventually
from tests.web.browsing import button, confirm, enter, press, tab, tile

pytestmark = pytest.mark.real

CART = "def total(items):\n    amount = 0.0\n    return amount\n"
# One test for each module. It fails if the module says TODO.
CHECK = """echo '<testsuite>' > junit.xml
for f in *.py; do
  grep -q TODO $f && bad='<failure/>' code=1 || bad=
  echo "<testcase classname='shop' name='test_${f%.py}'>$bad</testcase>" >> junit.xml
done
echo '</testsuite>' >> junit.xml
exit ${code:-0}
"""
TASKS = [
    {"name": "money", "scopedGoal": "Add an exact <Money> type.", "pathsAllowed": ["*.py"]},
    {"name": "rates", "scopedGoal": "Cache the daily exchange rates.", "checks": ["true"]},
    {"name": "cart", "scopedGoal": "Add up a cart exactly.", "dependsOn": ["money"]},
]
SHOP = f"""case $T.$N in
  root.1) add_tasks '{json.dumps([*TASKS, {"name": "extra"}])}'
    set_plan summary '"Sell in any currency"'
    set_plan acceptanceCriteria '["`test_money` passes", "Totals are exact"]' ;;
  root.2) remove_task extra ;;
  root.*) ok '## Notes\\nRISK: refunds still use floats.' ;;
  money.1) echo '# TODO' > money.py; ok ;;
  money.*) echo 'class Money: ...' > money.py; sed -i 's/0.0/Money(0)/' cart.py; ok ;;
  cart.*) sed -i '1i from money import Money\\n' cart.py; ok ;;
  rates.*) echo 'RATES = {{}}' > rates.py; ok ;;
  revise-1.*) await revise; sed -i 's/(0)/.zero()/' cart.py; ok ;;
esac"""


def kick_off(page, goal, verb, *ticks, shape=None):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Goal").fill(goal)
    if shape:
        dialog.get_by_label("Who does it").select_option(label=shape)
    for label in ticks:
        dialog.get_by_label(label).check()
    confirm(page, verb)


def comment(page, line, text):
    page.mouse.move(0, 0)
    button(page, f"Comment on {line}").click()
    expect(page.locator(".comment textarea:focus")).to_be_visible()
    page.keyboard.type(text)


def test_a_run_is_approved_reviewed_revised_reverted_mended_and_archived(scratch, dashboard, page):
    scratch.commit({"cart.py": CART, "check.sh": CHECK, ".gitignore": "junit.xml\n"})
    scratch.configure(check="sh check.sh", test_report="junit.xml")
    scratch.agent(SHOP)
    enter(page, dashboard)
    press(page, "New run")
    kick_off(page, "job: Sell in any currency", "Kick off", "approve")

    draft = page.locator(".draft")
    expect(draft.locator("ol > li strong")).to_have_text(["money", "rates", "extra", "cart"])
    expect(draft.locator("ol h3")).to_have_text(["Step 1, side by side", "Step 2"])
    expect(draft.get_by_label("money")).to_contain_text("exact <Money> type.paths*.py")
    page.get_by_label("Answer").fill("Leave out the extra")
    press(page, "Answer")
    expect(draft.locator("ol > li strong")).to_have_text(["money", "rates", "cart"])
    press(page, "Approve")
    assert scratch.turns() == ["root.1", "root.2"]
    confirm(page, "Approve")

    tab(page, "Review")
    expect(page.locator(".view")).to_contain_text("RISK: refunds still use floats.")
    expect(page.locator(".view")).to_contain_text("test_money passes on the result")
    expect(page.locator(".tests header")).to_contain_text("1 of 1 pass → 3 of 3 pass")
    expect(page.locator(".tests a:has(.failed)")).to_have_attribute("title", re.compile("^money"))

    # In money's commit this is line 2. A later commit has made it line 4.
    money = page.locator(".list > .point", has=button(page, "Revert")).filter(has_text="money:")
    money.locator(".commit").click()
    comment(page, "line 2 of cart.py", "Use Money.zero()")
    comment(page, "removed line 2 of cart.py", "Who relied on this?")
    comment(page, "line 1 of money.py", "Never mind")
    press(page.locator(".comment").last, "Discard")
    page.get_by_role("link", name="By file").click()
    comment(page, "line 1 of rates.py", "Name <it> in full")
    page.reload()
    tab(page, "Review")
    expect(page.get_by_label("Your comment on cart.py:2")).to_have_value("Use Money.zero()")
    page.get_by_label("Feedback on the whole run").fill("Say what is left to do")
    press(page, "Send 4 comments")
    with page.expect_request("**/revise") as sent:
        confirm(page, "Send")
    dashboard.post("runs/job/revise", **sent.value.post_data_json)  # as if its reply had been lost
    expect(page.locator(".comment")).to_have_count(0)
    remark = page.locator(".remark", has_text="Use Money.zero()")
    expect(remark).to_contain_text("Opencart.py:4")
    expect(remark).to_contain_text("revise-1 has it")
    scratch.signal("revise")
    expect(page.locator(".remark .badge")).to_have_text(["Answered"] * 4)
    expect(remark.locator(".commit")).to_have_text(scratch.git("rev-parse", "baton/job")[:8])
    assert scratch.turns()[-2:] == ["root.3", "revise-1.1"]
    assert "Say what is left to do" in scratch.prompt("revise-1.1")
    for said in ("cart.py:4: Use", "cart.py: >     amount = 0.0\nWho", "rates.py:1: Name <it>"):
        assert said in scratch.prompt("revise-1.1")

    press(money, "Revert")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(
        ["cart: it depends on money", "revise-1: it has since changed cart.py"]
    )
    confirm(page, "Back")
    press(page.locator(".list > .point", has_text="rates:"), "Revert")
    confirm(page, "Revert rates")
    eventually(lambda: "rates.py" not in scratch.files())

    press(page, "Recheck")
    press(page.get_by_role("dialog"), "Recheck your changes")
    expect(page.get_by_role("alert")).to_contain_text("You have changed nothing")
    Path(scratch.baton("open", "job").stdout.strip(), "mine.py").write_text("pass\n")
    confirm(page, "Recheck your changes")
    expect(page.locator(".list.stuck")).to_contain_text("By hand")
    eventually(lambda: not dashboard.get("runs/job")["live"])
    assert "mine.py" in scratch.files()

    press(page, "Archive")
    confirm(page, "Archive job")
    expect(page.locator(".toast")).to_contain_text("refs/baton-archive/")
    expect(page.get_by_role("heading", level=1)).to_contain_text("No runs")


def test_goals_are_queued_reordered_and_removed_and_candidates_compared(scratch, dashboard, page):
    scratch.commit({"cart.py": CART, "check.sh": CHECK, ".gitignore": "junit.xml\n"})
    scratch.configure(check="sh check.sh", test_report="junit.xml", max_runs=1)
    scratch.agent("""case $BATON_CANDIDATE in
      1) echo '# TODO' > tax.py; ok ;;
      2) echo 'TAX = 0.2' > tax.py; ok ;;
      *) await go; work ;;
    esac""")
    for name in ("first", "second", "third"):
        dashboard.post("queue", 201, goal=f"{name}: Make the {name} thing", solo=True)
    enter(page, dashboard, "queue")
    press(page, "Add a goal")
    kick_off(page, "job: Add tax", "Kick off", shape="The best of 2 workers")
    rows = page.locator(".queued")
    expect(rows.locator(".goal")).to_contain_text(["second", "third", "job"])
    expect(rows.last).to_contain_text("best of 2")
    press(rows.last, "First")
    expect(rows.locator(".goal")).to_contain_text(["job", "second", "third"])
    expect(page.get_by_label("g4")).to_be_focused()
    press(page.get_by_label("g2"), "Down")
    expect(rows.locator(".goal")).to_contain_text(["job", "third", "second"])
    press(page.get_by_label("g3"), "Remove")
    confirm(page, "Remove")
    expect(rows).to_have_count(2)
    assert [each["id"] for each in dashboard.get("queue")["entries"]] == ["g4", "g2"]
    assert "has started" in dashboard.post("queue/g1/remove", 409)["error"]

    scratch.git("branch", "doomed")
    dashboard.post("queue", 201, goal="lost: Go", ref="doomed", solo=True)
    dashboard.post("queue/g5/move", position=1)
    scratch.git("branch", "-D", "doomed")
    scratch.signal("go")
    page.keyboard.press("r")
    expect(tile(page, "Needs you")).to_have_text("1")
    expect(page.locator(".need")).to_contain_text(re.compile("g5 cannot start.*doomed", re.DOTALL))
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    page.goto(f"{dashboard.origin}/#/runs/job/tasks/work")
    tab(page, "Candidates")
    loser, winner = (page.get_by_label(f"Candidate {n}") for n in (1, 2))
    expect(winner.locator(".chosen")).to_contain_text("2 of 2 pass")
    expect(winner.locator(".patch")).to_contain_text("TAX = 0.2")
    expect(loser).to_contain_text("1 of 2 pass")
    expect(loser.locator(".patch")).to_contain_text("# TODO")
    assert loser.bounding_box()["y"] == winner.bounding_box()["y"]

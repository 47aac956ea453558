"""What the page says of turns, lines, results and controls is so."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.harness import task
from tests.web.browsing import badge, button, confirm, enter, press, tab, toast
from tests.web.scene import actor

pytestmark = pytest.mark.real

STEPS = "\n".join(
    f'nodes.step{n} = {{task = "Do it.", next_on_done = "step{n + 1}"}}' for n in range(24)
)
BOARD = f"""
[lines.code]
end_node = "step24"
{STEPS}
nodes.step24 = {{task = "Ship it."}}
[lines.manual]
end_node = "describe"
nodes.describe = {{task = "Describe it.", after = ["code/step24"]}}
"""


def test_each_turn_has_its_own_change_and_a_finished_run_says_where_it_is(scratch, dashboard, page):
    scratch.git("config", "diff.noprefix", "true")
    scratch.commit({"lf.txt": "same\n", "link": "a file\n"})
    scratch.configure(check="! grep -s wrong a.txt")
    scratch.agent(r"""case $N in
      1) echo wrong > a.txt; ok ;;
      2) echo right > a.txt; mkdir docs 'plan b'
         echo x > docs/résumé.md; echo y > 'plan b/notes.md'
         printf 'same\r\n' > lf.txt; ln -sf a.txt link; seq 2000 > long.txt; await end
         ok '## Notes\n- **Mended** `a.txt`, as [the guide](https://example.com/a) says' ;;
    esac""")
    scratch.plan(task("a"))
    scratch.start()
    enter(page, dashboard, "runs/job")
    press(page, "Raise the Andon")
    page.get_by_label("Reason").fill("Too late")
    scratch.signal("end")
    expect(badge(page)).to_have_text("Done")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("job has ended")
    confirm(page, "Back")

    tab(page, "Timeline")
    expect(page.locator(".lane .mark")).to_have_attribute("title", re.compile("grep -s wrong"))
    rejected = page.locator(".lane .bar.turn.failed")
    expect(rejected).to_have_attribute("title", re.compile("^Turn 1.*rejected"))
    tab(page, "Changes")
    names = ["a.txt", "docs/résumé.md", "lf.txt", "link", "long.txt", "plan b/notes.md"]
    expect(page.locator(".file summary code")).to_have_text(names)
    expect(page.locator(".diff-total")).to_contain_text("6 files")
    endings = page.locator(".file", has_text="lf.txt").locator(".patch :is(.removed, .added)")
    expect(endings).to_have_text(["same", "sameCRLF"])
    long = page.locator(".file", has_text="long.txt")
    long.locator("summary").click()
    long.get_by_role("button", name="Show more").click()
    expect(long.locator(".patch .added").nth(1200)).to_have_text("1201")

    page.goto(f"{dashboard.origin}/#/runs/job/tasks/a/turns")
    expect(page.locator(".row.failed")).to_contain_text(re.compile("Turn 1.*Rejected"))
    expect(page.locator(".row .icon.done")).to_have_count(1)
    tab(page, "Gates")
    page.get_by_role("link", name="Turn 1").click()
    expect(page.locator(".notice")).to_contain_text("Turn 1")
    expect(page.locator(".patch .added")).to_have_text(["wrong"])
    page.get_by_role("link", name="Go to the latest").click()
    expect(page.locator(".file")).to_have_count(6)
    tab(page, "Handoff")
    expect(page.locator(".markdown li strong")).to_have_text("Mended")
    expect(page.locator(".markdown a")).to_have_attribute("href", "https://example.com/a")
    page.get_by_label("As written").check()
    expect(page.locator(".prose")).to_contain_text("- **Mended** `a.txt`")

    page.goto(f"{dashboard.origin}/#/runs/job")
    year = time.strftime("%Y", time.localtime(dashboard.get("runs/job")["finishedAt"]))
    expect(page.locator(".facts")).to_contain_text(re.compile(f"Started .*Ended .*{year}"))
    result = page.get_by_role("article", name="Result")
    expect(result).to_contain_text("git merge baton/job")
    scratch.git("merge", "-q", "baton/job")
    scratch.git("branch", "-d", "baton/job")
    expect(result).to_contain_text("erged into main")
    expect(result).not_to_contain_text("git merge")


def test_a_line_has_its_own_page_and_its_controls_say_what_they_do(scratch, dashboard, page):
    scratch.agent("""case $T in
      step0) echo x > x.txt; returns need_user partial user 'Next: Tabs or spaces?' ;;
      *) signal $T; await never ;;
    esac""")
    scratch.board(BOARD)
    scratch.start("run", "job", "--exit-on-all-done")
    enter(page, dashboard, "runs/job")
    header, dialog = page.locator(".page > header"), page.get_by_role("dialog")
    question, current = page.locator(".question"), page.locator("[aria-current=step] strong")
    page.get_by_role("link", name="manual", exact=True).click()
    expect(badge(page)).to_have_text("Waiting")
    expect(current).to_have_text("describe")
    expect(button(header, "Pause")).to_be_visible()
    page.keyboard.press("u")
    page.get_by_role("article", name="code").get_by_role("link", name="code").click()
    expect(badge(page)).to_have_text("Needs you")
    expect(question.locator("p").first).to_contain_text("Tabs or spaces?")

    button(header, "Pause").dblclick()
    expect(toast(page)).to_contain_text("no further round")
    assert dashboard.get("runs/job")["lines"]["code"]["status"] == "paused"
    press(header, "Resume")
    expect(toast(page)).to_contain_text("once you have answered")
    expect(question).to_be_visible()
    press(header, "Nudge")
    confirm(page, "Nudge", "Mind the gap")
    expect(page.locator(".nudges")).to_contain_text("Mind the gap")
    assert any("Mind the gap" in each["message"] for each in dashboard.get("runs/job/log"))

    def move(node, consequence):
        press(header, "Move")
        expect(page.get_by_label("To the node")).to_have_value("")
        page.get_by_label("To the node").select_option(node)
        expect(dialog).to_contain_text(consequence)
        confirm(page, "Move")
        scratch.await_signal(node)
        expect(current).to_have_text(node)
        expect(current).to_be_in_viewport()

    move("step20", "is withdrawn")
    move("step2", "Round 2 ends now")
    expect(page.locator(".nudges")).to_be_hidden()
    tab(page, "Rounds")
    rounds = "3 · step2", "2 · step20.*moved by the operator", "1 · step0.*ended by waiting"
    expect(page.locator(".round h2")).to_have_text([re.compile(each) for each in rounds])
    expect(page.locator(".round .row")).to_have_count(3)
    expect(page.locator(".about div", has_text="Turns").locator("dd")).to_have_text("3")

    press(header, "Close")
    expect(dialog).to_contain_text("manual stops waiting for code/step24")
    confirm(page, "Close")
    expect(badge(page)).to_have_text("Stopped")
    scratch.await_signal("describe")

    press(header, "Move")
    page.get_by_label("To the node").select_option("step0")
    confirm(page, "Move")
    expect(question).to_be_visible()
    page.keyboard.press("u")
    press(header, "Stop")
    expect(dialog).to_contain_text("questions are withdrawn")
    confirm(page, "Stop")
    expect(question).to_be_hidden()
    ways_on = ["baton line resume job code", "baton line resume job manual"]
    expect(page.get_by_role("article", name="Result").locator("code")).to_contain_text(ways_on)


def test_a_command_that_would_mislead_is_refused_or_explained(scratch, dashboard, page):
    plan = {"tasks": [task("a"), task("b", dependsOn=["a"])]}
    steps = {"root": [["plan", plan], ["end", "Planned.", 1.5]], "a": [["sleep", 3600]]}
    scratch.configure(budget_usd=1, agents={"scripted": actor(scratch, steps)})
    scratch.baton("kickoff", "job: The goal")
    enter(page, dashboard, "runs/job")
    answer, refusal = page.get_by_label("Answer"), page.locator(".question [role=alert]")
    for text, why in (("  ", "a number above 1"), ("2,50", "2,50")):
        answer.fill(text)
        answer.press("Control+Enter")
        expect(refusal).to_contain_text(why)
    answer.fill("2.50")
    answer.press("Control+Enter")
    expect(toast(page)).to_contain_text("$2.50")
    expect(page.get_by_role("group", name="Cost")).to_contain_text("Budget $2.50")

    header, dialog = page.locator(".page > header"), page.get_by_role("dialog")

    def open_task(key):
        page.goto(f"{dashboard.origin}/#/runs/job/tasks/{key}")
        expect(page.get_by_role("heading", level=1)).to_have_text(key)

    open_task("root")
    press(header, "Cancel")
    expect(dialog).to_contain_text("the whole run stops")
    confirm(page, "Back")
    open_task("a")
    button(header, "Cancel").press("Enter")
    expect(button(dialog, "Back")).to_be_focused()
    page.get_by_label("Also cancel b").check()
    confirm(page, "Cancel")
    expect(badge(page)).to_have_text("Cancelled")
    open_task("b")
    expect(page.locator(".notice")).to_contain_text("baton respawn job a --cascade")
    expect(button(header, "Respawn")).to_have_count(0)

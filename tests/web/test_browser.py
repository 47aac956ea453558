"""The dashboard in real Chromium, on real runs of scripted agents."""

import re

import pytest
from playwright.sync_api import expect

from baton.web.access import Access
from tests.harness import eventually, task
from tests.web.browsing import button, confirm, enter, press, tab, tile
from tests.web.dashboard import Dashboard
from tests.web.scene import actor

pytestmark = pytest.mark.real

MARKUP = "<img src=x onerror=alert(1)><b>bold</b> [link](javascript:alert(1))"
BOARD = """
[lines.code]
end_node = "ship"
nodes.write = {task = "Write it.", next_on_done = "test"}
nodes.test = {task = "Test it.", next_on_done = "ship"}
nodes.ship = {task = "Ship it."}
"""


def test_a_run_is_kicked_off_followed_and_answered(scratch, dashboard, page):
    scratch.configure(check="grep -q right a.txt || ! test -e a.txt")
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}, {"name": "b", "dependsOn": ["a"]}]'
        set_plan questions '["Red or blue?"]' ;;
      a.1) echo Reading; await write; echo Writing; await end; echo wrong > a.txt; ok First. ;;
      a.2) echo right > a.txt; ok Second. ;;
      b.1) work ;;
      *) ok ;;
    esac""")
    enter(page, dashboard)
    press(page, "Kick off a run")
    page.get_by_label("Goal").fill("job: Paint it")
    page.get_by_label("Start from").fill("nowhere")
    press(page, "Kick off")
    expect(page.get_by_role("alert")).to_contain_text("nowhere is not a branch")
    page.get_by_label("Start from").fill("")
    confirm(page, "Kick off")

    expect(page.locator(".row.moving", has_text="Reading")).to_be_visible()
    expect(tile(page, "Needs you")).to_have_text("1")
    expect(tile(page, "Moving")).to_have_text("1")
    expect(tile(page, "Cost")).to_have_text("unknown")
    expect(page).to_have_title("(1) job · Baton")

    answer = page.get_by_label("Answer")
    answer.fill("Blue, pl")
    scratch.signal("write")
    expect(page.locator(".row.moving")).to_contain_text("Writing")
    page.keyboard.type("ease")
    page.keyboard.press("Control+Enter")
    expect(tile(page, "Needs you")).to_have_text("0")

    page.locator(".row.moving", has_text="Writing").click()
    expect(page.get_by_role("log")).to_contain_text(re.compile("Reading.*Writing.*Working"))
    scratch.signal("end")
    expect(page.locator("main .badge")).to_have_text("Done")
    expect(page.get_by_role("log")).to_contain_text("Second.")
    tab(page, "Diff")
    expect(page.locator(".patch .added")).to_have_text("right")
    tab(page, "Gates")
    expect(page.locator("details[open]")).to_contain_text("failed with exit code 1")
    tab(page, "Turns")
    page.get_by_role("link", name="Turn 1").click()
    expect(page.get_by_role("log")).to_contain_text("First.")
    tab(page, "Handoff")
    expect(page.locator(".prose")).to_contain_text("First.")
    page.get_by_role("link", name="Go to the latest").click()
    expect(page.locator(".prose")).to_contain_text("Second.")

    page.locator(".crumbs").get_by_role("link", name="job").click()
    expect(page.get_by_text("git merge baton/job")).to_be_visible()
    tab(page, "Graph")
    expect(page.locator(".node.done strong")).to_have_text(["root", "a", "b"])
    lefts = [each.bounding_box()["x"] for each in page.locator(".node").all()]
    assert lefts == sorted(set(lefts))
    tab(page, "Log")
    expect(page.locator(".log .entry")).to_have_count(len(dashboard.get("runs/job/log")))
    tab(page, "Timeline")
    expect(page.locator(".path")).to_contain_text("a → b → root")
    assert any("Blue, please" in scratch.prompt(t) for t in scratch.turns() if "root" in t)
    assert {"a.txt", "b.txt"} < scratch.files()


def test_a_task_is_cancelled_respawned_nudged_and_accepted(scratch, dashboard, page):
    scratch.agent("""case $N in
      1) signal first; await never ;;
      2) signal second; await go; work ;;
      *) handoff partial ;;
    esac""")
    scratch.plan(task("a"))
    scratch.start()
    scratch.await_signal("first")
    enter(page, dashboard, "runs/job/tasks/a")
    header, phase = page.locator(".page > header"), page.locator("main .badge")
    press(header, "Cancel")
    confirm(page, "Cancel")
    expect(phase).to_have_text("Cancelled")
    assert scratch.tasks()["a"]["status"] == "cancelled"

    press(header, "Respawn")
    confirm(page, "Respawn")
    scratch.await_signal("second")
    press(header, "Nudge")
    confirm(page, "Nudge", "Mind the gap")
    expect(page.locator(".nudges")).to_contain_text("Mind the gap")
    scratch.signal("go")
    expect(page.locator(".question")).to_contain_text("partial")
    assert "Mind the gap" in scratch.prompt("a.3")

    press(header, "Accept")
    confirm(page, "Accept")
    expect(phase).to_have_text("Done")
    expect(header).to_contain_text("accepted by the operator")


def test_a_line_is_paused_and_moved_and_the_andon_pulled(scratch, dashboard, page):
    scratch.agent("signal $T; await $T.go; echo $T > $T.txt; returns autopilot complete")
    scratch.board(BOARD)
    scratch.start()
    scratch.await_signal("write")
    enter(page, dashboard, "runs/job")
    line = page.get_by_role("article", name="code")
    current = line.locator("[aria-current=step] strong")
    expect(current).to_have_text("write")
    press(line, "Pause")
    expect(button(line, "Resume")).to_be_visible()
    scratch.signal("write.go")
    expect(line.locator(".badge")).to_have_text("Paused")
    expect(current).to_have_text("test")
    expect(line.locator(".passed strong")).to_have_text("write")

    press(page, "Raise the Andon")
    confirm(page, "Raise the Andon", "The build is red")
    expect(page.locator(".need")).to_contain_text("The build is red")
    press(line, "Resume")
    expect(line).to_contain_text("Andon")
    assert scratch.turns() == ["write.1"]
    press(page, "Clear the Andon")
    scratch.await_signal("test")

    press(line, "Move")
    page.get_by_label("To the node").select_option("ship")
    confirm(page, "Move")
    expect(current).to_have_text("ship")
    press(line, "Close")
    confirm(page, "Close")
    expect(line.locator(".badge")).to_have_text("Stopped")


def test_a_printed_link_opens_its_agent_once_the_browser_is_let_in(scratch, page):
    scratch.agent("echo Planning; await never")
    link = scratch.json("kickoff", "job: The goal")["url"]
    first = Dashboard(scratch)
    # Another test's dashboard may have had the port that the link names.
    link = re.sub(r"http://[^/]+", first.origin, link)
    assert first.token not in link
    page.goto(link)
    expect(page.locator(".locked")).to_contain_text("baton ui")

    for mangled, why in (("%E0%A4", "is wrong"), ("caf%C3%A9", "damaged"), ("cut-sh", "is wrong")):
        page.goto(f"{first.origin}/#token={mangled}")
        expect(page.get_by_role("alert")).to_contain_text(why)
        expect(page).to_have_url(link)
    page.goto(first.link)
    expect(page.get_by_role("log")).to_contain_text("Planning")
    page.evaluate("() => localStorage.clear()")
    page.reload()
    expect(page.locator(".locked")).to_be_visible()

    other = page.context.new_page()
    other.goto(f"{first.origin}/#ticket={Access(first.token).ticket()}")
    expect(other.get_by_role("heading", level=1)).to_have_text("repo")
    assert page.context.cookies() == []
    other.goto(f"{first.origin}/#token=an-old-one")
    expect(other.get_by_role("status")).to_contain_text("is wrong")
    expect(other).to_have_url(f"{first.origin}/#/")
    other.close()
    expect(page.get_by_role("log")).to_contain_text("Planning")

    first.stop()
    expect(page.get_by_role("alert")).to_contain_text("Not connected")
    Dashboard(scratch, "--no-open")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("root")


def test_agent_text_stays_text_and_every_view_fits_a_phone(scratch, dashboard, page):
    text = f"{MARKUP} {'wide' * 60}"
    scratch.agent(f"echo '{text}' > '<b>.txt'; printf 'a\\342\\200\\256b\\n'; ok '{text}'")
    scratch.plan(task("a", scopedGoal=text, checks=[f"echo '{text}'; false"]), goal=text)
    scratch.run(code=1)
    page.set_viewport_size({"width": 360, "height": 740})
    enter(page, dashboard)
    of_task = [f"runs/job/tasks/a/{each}" for each in ("handoff", "diff", "gates", "prompt")]
    views = {
        "": ".row.run",
        "inbox": ".question",
        "runs/job": ".goal",
        "runs/job/log": ".log",
        **dict.fromkeys([*of_task, "runs/job/tasks/a"], ".view"),
    }
    for address, where in views.items():
        page.goto(f"{dashboard.origin}/#/{address}")
        expect(page.locator(".tabs [aria-current]")).to_have_count(1 if "runs" in address else 0)
        expect(page.locator(where)).to_contain_text(MARKUP)
        assert page.locator("main :is(img, b, [href^=javascript])").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, address
    expect(page.get_by_role("log")).to_contain_text("a\\u202eb")


def test_the_keyboard_reaches_tasks_tabs_answers_and_the_theme(scratch, dashboard, page):
    scratch.agent("case $T.$N in b.1) handoff blocked ;; *) work ;; esac")
    scratch.plan(task("a"), task("b"))
    scratch.run("--exit-on-all-done", code=1)
    page.emulate_media(color_scheme="dark")
    enter(page, dashboard)
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 21)")
    keys, heading = page.keyboard, page.get_by_role("heading", level=1)
    for key in ("t", "j", "j", "Enter"):
        keys.press(key)
    expect(heading).to_have_text("job")
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 247, 248)")
    expect(page.locator(".row")).to_have_count(2)

    keys.type("/do a")
    expect(page.locator(".row strong")).to_have_text(["a"])
    for key in ("Escape", "j", "j", "Enter"):
        keys.press(key)
    expect(heading).to_have_text("a")
    keys.press("3")
    expect(page.locator(".file")).to_contain_text("a.txt")
    keys.press("u")
    expect(heading).to_have_text("job")
    keys.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Switch tab")
    keys.press("Escape")
    keys.press("i")
    expect(heading).to_have_text("Inbox")
    keys.type("aTry the index")
    keys.press("Control+Enter")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    eventually(lambda: "b.2" in scratch.turns())
    assert "Try the index" in scratch.prompt("b.2")


def test_a_cost_that_leaves_turns_out_says_so(scratch, dashboard, page):
    priced = actor(scratch, {"a": [["end", "## Status\nsuccess", 1.25]]})
    scratch.configure(agents={"priced": priced})
    scratch.plan(task("a", agent="priced"), task("b", dependsOn=["a"]))
    scratch.run()
    enter(page, dashboard, "runs/job")
    expect(page.locator(".row .cost")).to_have_text(["unknown", "$1.25"])
    expect(tile(page, "Cost")).to_have_text("$1.25+")
    expect(page.get_by_role("group", name="Cost")).to_contain_text("Plus 1 turn of unknown cost")


def test_a_long_transcript_shows_its_end_and_then_all_of_it(scratch, dashboard, page):
    scratch.agent("""seq 2499 | sed 's/^/step /'
        await more; echo step 2500; await last; echo The end; await never""")
    scratch.plan(task("a"))
    scratch.start()
    enter(page, dashboard, "runs/job/tasks/a")
    expect(page.get_by_text("step 2499", exact=True)).to_be_in_viewport()
    scratch.signal("more")
    expect(page.get_by_text("step 2500", exact=True)).to_be_in_viewport()
    page.keyboard.press("j")
    page.keyboard.press("PageUp")
    expect(page.get_by_text("step 2500", exact=True)).not_to_be_in_viewport()
    scratch.signal("last")
    expect(page.get_by_text("The end")).to_be_attached()
    expect(page.get_by_text("The end")).not_to_be_in_viewport()
    press(page, "Show from the start")
    expect(page.locator(".entry.text")).to_have_count(2501)

"""A slip of the hand does no harm, and nothing that the user typed or chose is lost."""

import pytest
from playwright.sync_api import expect

from tests.harness import eventually, task
from tests.web.browsing import button, confirm, enter, press

pytestmark = pytest.mark.real


def card(page, name):
    return page.locator(".question", has=page.get_by_role("link", name=name, exact=True))


def open_questions(dashboard):
    return {each["subject"] for each in dashboard.get("inbox")}


def test_a_double_click_acts_once_and_accept_and_drop_ask_first(scratch, dashboard, page):
    scratch.agent("[ $N = 1 ] || await never; echo $T > $T.txt; handoff blocked")
    scratch.plan(*map(task, "abcd"))
    scratch.start("run", "job", "--exit-on-all-done")
    enter(page, dashboard, "inbox")
    expect(page.locator(".question")).to_have_count(4)
    first, second, third, fourth = page.locator(".question strong a").all_inner_texts()

    # The second half of the click comes when the next card's button is under the pointer.
    button(card(page, first), "Retry").hover()
    where = button(card(page, first), "Retry").bounding_box()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".question")).to_have_count(3)
    assert button(card(page, second), "Retry").bounding_box() == where
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    button(card(page, third), "Accept").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text(f"Accept {third}")
    expect(page.get_by_role("dialog")).to_contain_text("land")
    assert open_questions(dashboard) == {second, third, fourth}
    button(page.get_by_role("dialog"), f"Accept {third}").dblclick()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".question")).to_have_count(2)
    card(page, fourth).get_by_label("Answer").fill("Accept.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"Accept {fourth}")
    confirm(page, "Back")
    assert open_questions(dashboard) == {second, fourth}
    press(card(page, fourth), "Drop")
    confirm(page, "Drop")
    eventually(lambda: dashboard.tasks()[third]["landed"])
    assert open_questions(dashboard) == {second}
    card(page, second).get_by_label("Answer").fill("accept")
    with page.expect_request("**/answer") as sent:
        press(card(page, second), "Retry")
    assert sent.value.post_data_json == {"text": "retry"}
    assert scratch.files() == {"README.md", f"{third}.txt"}


def test_drafts_focus_filters_and_scroll_survive(scratch, dashboard, page):
    scratch.agent("[ $N = 1 ] || await never; [ $T = z ] || await more; handoff blocked")
    later = [task(f"later-{n}", dependsOn=["z"]) for n in range(30)]
    scratch.plan(*map(task, "zabc"), *later)
    scratch.start("run", "job", "--exit-on-all-done")
    enter(page, dashboard, "runs/job")
    keys, answer = page.keyboard, card(page, "z").get_by_label("Answer")

    answer.fill("Use the")
    where = answer.bounding_box()
    scratch.signal("more")
    expect(page).to_have_title("(4) job · Baton")
    keys.type(" rain unit")
    assert answer.bounding_box() == where

    page.get_by_label("Filter tasks").fill("later")
    row = page.get_by_role("link", name="later-29")
    row.scroll_into_view_if_needed()
    top = page.evaluate("() => scrollY")
    assert top > 500
    row.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("later-29")
    page.go_back()
    expect(row).to_be_focused()
    assert page.evaluate("() => scrollY") == top
    page.reload()
    expect(page.get_by_label("Filter tasks")).to_have_value("later")
    expect(answer).to_have_value("Use the rain unit")

    keys.press("n")
    keys.type("A long goal")
    keys.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    keys.press("n")
    expect(page.get_by_label("Goal")).to_have_value("A long goal")
    keys.press("Escape")

    # Someone else answers in mid-sentence. The draft stays, and no key acts as a shortcut.
    answer.focus()
    keys.press("End")
    asked = next(each for each in dashboard.get("inbox") if each["subject"] == "z")
    dashboard.post(f"runs/job/inbox/{asked['id']}/answer", text="retry")
    expect(card(page, "z")).to_contain_text("answered elsewhere")
    keys.type(", in area 1")
    expect(answer).to_have_value("Use the rain unit, in area 1")
    keys.press("Control+a")
    keys.press("Delete")
    expect(card(page, "z")).to_be_hidden()
    keys.type("rain")
    expect(page.get_by_role("heading", level=1)).to_have_text("job")
    assert not any(each.input_value() for each in page.locator("textarea").all())
    keys.press("Escape")
    keys.press("i")
    expect(page.get_by_role("heading", level=1)).to_have_text("Inbox")


def test_a_large_graph_is_searched_zoomed_and_narrowed(scratch, dashboard, page):
    scratch.agent("await never")
    scratch.plan(*(task(f"t{n}", dependsOn=[f"t{n // 2}"] if n else []) for n in range(120)))
    scratch.start()
    enter(page, dashboard, "runs/job/graph")
    expect(page.locator(".node")).to_have_count(120)
    page.set_viewport_size({"width": 1280, "height": 1600})
    press(page, "Fit")
    for key in ("t0", "t64", "t119"):
        expect(page.locator(f"[data-key={key}]")).to_be_in_viewport(ratio=0.9)
    page.get_by_title("Actual size").click()
    button(page, "Zoom in").dblclick()
    expect(page.get_by_title("Actual size")).to_have_text("150%")

    page.keyboard.type("/t59")
    expect(page.locator(".node.found strong")).to_have_text(["t59"])
    expect(page.locator(".node.found")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator(".node strong")).to_have_text(["t29", "t59", "t118", "t119"])
    page.locator("[data-key=t29]").hover()
    page.get_by_role("link", name="Neighbours").click()
    expect(page.locator(".node strong")).to_have_text(["t14", "t29", "t58", "t59"])

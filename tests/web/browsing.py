"""What a user does on the dashboard's pages."""

import re

from playwright.sync_api import expect


def enter(page, dashboard, address=""):
    page.goto(dashboard.link)
    expect(page.locator(".connection")).to_have_text("live")
    assert dashboard.token not in page.evaluate("() => location.href")
    page.goto(f"{dashboard.origin}/#/{address}")


def button(scope, label):
    return scope.get_by_role("button", name=label, exact=True)


def press(scope, label):
    """The pointer comes from elsewhere, so that two presses are never taken for a double click."""
    target = button(scope, label)
    target.page.mouse.move(0, 0)
    target.click()


def confirm(page, label, text=None):
    dialog = page.get_by_role("dialog")
    if text:
        dialog.locator("textarea").fill(text)
    press(dialog, re.compile(f"^{label}"))
    expect(dialog).to_be_hidden()


def tab(page, label):
    page.locator(".tabs").get_by_role("link", name=label).click()


def tile(page, label):
    return page.get_by_role("group", name=label).locator("strong")


def badge(page):
    return page.locator(".page > header .badge")


def fact(page, label):
    return page.locator(".about div", has=page.get_by_text(label, exact=True)).locator("dd")


def toast(page):
    return page.locator(".toast")

"""Real agent programs, a real Temporal server and a real crash, as the page shows them."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import eventually, task
from tests.real.conftest import model, real  # noqa: F401
from tests.real.scripted_model import Run, Say
from tests.temporal.conftest import fleet, server  # noqa: F401
from tests.web.browsing import badge, confirm, enter, fact, press, tab, tile
from tests.web.dashboard import Dashboard
from tests.web.scene import actor

pytestmark = pytest.mark.real
SUCCESS = "## Status\nsuccess\n"


def test_claude_codes_and_codexs_transcripts_and_costs(scratch, real, model, page):  # noqa: F811
    scratch.env = real.env
    settings = real.toml("claude", "codex")
    prices = '[agents.codex.prices]\n"*" = {input = 1000, output = 0}\n'
    (scratch.repo / "baton.toml").write_text(f'agent = "claude"\n{settings}{prices}')
    gate = scratch.root / "go"

    def script(conversation):
        name = re.search(r"# Your task: (\S+)", conversation.text)[1]
        if not conversation.results:
            return Run(f"echo hello > {name}.txt")
        eventually(gate.exists)
        return Say(f"{SUCCESS}\n## What I did\n- Wrote **{name}.txt**\n")

    model.script = script
    scratch.plan(task("one"), task("two", agent="codex"))
    scratch.start()
    dashboard = Dashboard(scratch)
    enter(page, dashboard, "runs/job")
    try:
        doing = [re.compile(f"echo hello > {name}.txt") for name in ("one", "two")]
        expect(page.locator(".row.moving .doing")).to_have_text(doing)
        page.get_by_role("link", name="two").click()
        expect(page.locator(".entry.tool")).to_contain_text("echo hello > two.txt")
    finally:
        gate.touch()
    expect(page.get_by_role("log")).to_contain_text("Wrote **two.txt**")
    # Two requests of 1,000 tokens. Codex reports no cost, so it is worked out from the prices.
    expect(fact(page, "Cost")).to_have_text("~$2.00 · 2.1K tokens")

    page.goto(f"{dashboard.origin}/#/runs/job/tasks/one")
    expect(badge(page)).to_have_text("Done")
    expect(page.locator(".entry.tool")).to_contain_text("Bash: echo hello > one.txt")
    reported = dashboard.tasks()["one"]["costUsd"]
    assert reported >= 0.005
    expect(fact(page, "Cost")).to_have_text(f"${reported:.2f} · 2.1K tokens")
    tab(page, "Handoff")
    expect(page.locator(".markdown li strong")).to_have_text("one.txt")
    page.keyboard.press("u")
    expect(tile(page, "Cost")).to_have_text(f"~${2 + reported:.2f}")


def test_a_remote_attempt_shows_its_host_transcript_and_change(scratch, fleet, dashboard, page):  # noqa: F811
    scratch.agent('echo "Thinking on $HOST"; await go; echo $HOST > a.txt; ok')
    fleet.host("far").start()
    scratch.plan(task("a"))
    scratch.start()
    enter(page, dashboard, "runs/job/tasks/a")
    expect(fact(page, "Host")).to_have_text("far")
    expect(badge(page)).to_have_text("Working")
    scratch.signal("go")
    expect(badge(page)).to_have_text("Done")
    expect(page.get_by_role("log")).to_contain_text("Thinking on far")
    tab(page, "Diff")
    expect(page.locator(".patch .added")).to_have_text("far")
    tab(page, "Turns")
    expect(page.locator(".row .agent")).to_have_text("scripted · far")


def test_everything_is_killed_and_the_run_is_resumed_from_the_page(scratch, page):
    steps = {name: [["write", name, "x"], ["end", SUCCESS, 1.25]] for name in "ab"}
    held = [["say", "Thinking"], ["sleep", 3600]]
    scratch.configure(agents={"scripted": actor(scratch, steps | {"b.1": held, "c": held})})
    scratch.plan(task("a"), task("b", dependsOn=["a"]), task("c", dependsOn=["b"]))
    scratch.start()
    first = Dashboard(scratch)
    enter(page, first, "runs/job")
    expect(page.locator(".row.moving")).to_contain_text(re.compile("^b.*Thinking"))
    expect(page.get_by_role("group", name="Moving")).to_contain_text("1 agent at work")
    page.get_by_label("Filter tasks").fill("Do")

    scratch.close()
    first.process.wait()
    expect(page.get_by_role("alert")).to_contain_text("Not connected")
    Dashboard(scratch, "--no-open")
    expect(badge(page)).to_have_text("Interrupted")
    expect(tile(page, "Moving")).to_have_text("0")
    expect(page.locator(".icon.moving")).to_have_count(0)
    expect(page.get_by_label("Filter tasks")).to_have_value("Do")
    clocks = page.locator(".facts, .row .time").all_inner_texts()
    page.clock.set_fixed_time("2100-01-01")
    page.get_by_label("Filter tasks").fill("")
    assert page.locator(".facts, .row .time").all_inner_texts() == clocks

    press(page, "Resume")
    expect(page.locator(".row.moving strong")).to_have_text("c")
    expect(tile(page, "Cost")).to_have_text("$2.50+")
    press(page, "Stop")
    confirm(page, "Stop")
    expect(badge(page)).to_have_text("Cancelled")
    result = page.get_by_role("article", name="Result")
    expect(result).to_contain_text("baton respawn job c")
    expect(result).to_contain_text("git merge baton/job")

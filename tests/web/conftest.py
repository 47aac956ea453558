import os

import pytest

from tests.web.dashboard import NO_CHROMIUM, Dashboard, chromium, find_chromium


@pytest.fixture
def dashboard(scratch):
    dashboard = Dashboard(scratch)
    yield dashboard
    dashboard.stop()


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, no other test can start an event loop."""
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_CHROMIUM)
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab in a fresh profile. An exception in it, or a breach of its policy, fails the test."""
    faults = []
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        yield context.new_page()
    assert not faults

"""How soon the dashboard shows a 1,000-task run, and a change in it, in real Chromium.

    python bench/dashboard.py

The run is real: 300 tasks have landed, 30 agents are in a turn, and the rest wait.

open    from navigation, in a new profile with an empty cache, to the frame that has the tasks
change  from the engine's step that cancels a task to the frame that shows it
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from baton.api.project import Project
from baton.model.events import Cancel
from tests.harness import Scratch, eventually, task
from tests.web.dashboard import Dashboard, chromium

TASKS, LANDED, AGENTS = 1000, 300, 30
OPENINGS, CHANGES = 5, 15
# For each view: what shows that it is there, and what shows that a task was cancelled.
VIEWS = {
    "tasks": (".row.task", ".row.stopped[href$='/{}']"),
    "graph": (".node", ".node.stopped[href$='/{}']"),
    "timeline": ("a.lane", None),
}
# Resolves to the time just after the first frame in which the selector matches.
WATCH = """(selector) => { window.shown = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        setTimeout(() => resolve({ sinceOpening: performance.now(), at: Date.now() }));
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
}); }"""


def start_run(scratch):
    """Thirty chains. Each has landed its first ten tasks, and is held at the next."""
    scratch.configure(max_parallel=AGENTS, sandbox="off")
    scratch.agent(f'[ "${{T#t}}" -lt {LANDED} ] || {{ echo Thinking; sleep 3600; }}; work')
    scratch.plan(
        *(task(f"t{n}", dependsOn=[f"t{n - AGENTS}"] if n >= AGENTS else []) for n in range(TASKS))
    )
    scratch.start()
    eventually(lambda: len(scratch.turns()) == LANDED + AGENTS, seconds=900)
    return Project(scratch.repo).open("job")


def open_view(browser, dashboard, view):
    page = browser.new_page()
    page.add_init_script(f"localStorage.setItem('baton.token', '{dashboard.token}')")
    page.add_init_script(f"({WATCH})({VIEWS[view][0]!r})")
    page.goto(f"{dashboard.origin}/#/runs/job/{view}")
    return page, page.evaluate("() => window.shown")["sinceOpening"]


def change(page, run, selector, key):
    page.evaluate(WATCH, selector.format(key))
    run.send(Cancel([key], False))
    shown = page.evaluate("() => window.shown")["at"]
    return shown - 1000 * run.task(key).finished_at


def measure(browser, dashboard, run):
    # From the end of the chains, so that no cancelled task has a dependent left.
    victims = (f"t{n}" for n in reversed(range(TASKS)))
    for view, (_, cancelled) in VIEWS.items():
        times = []
        for _ in range(OPENINGS):
            page, milliseconds = open_view(browser, dashboard, view)
            times.append(milliseconds)
            page.close()
        yield f"open {view}", times, 1000
        if cancelled:
            page, _ = open_view(browser, dashboard, view)
            times = [change(page, run, cancelled, next(victims)) for _ in range(CHANGES)]
            page.close()
            yield f"change in {view}", times, 250


def main():
    with tempfile.TemporaryDirectory() as root:
        scratch = Scratch(Path(root))
        try:
            run, dashboard = start_run(scratch), Dashboard(scratch)
            print(f"{'ms':<18}{'median':>8}{'worst':>8}{'target':>8}")
            with chromium() as browser:
                for name, times, target in measure(browser, dashboard, run):
                    print(f"{name:<18}{median(times):>8.0f}{max(times):>8.0f}{target:>8}")
        finally:
            scratch.close()


if __name__ == "__main__":
    main()

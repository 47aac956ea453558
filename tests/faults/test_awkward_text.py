"""Huge or odd text passes through as text."""

import time

import psutil
import pytest

from tests.harness import task


def test_forty_handoffs_make_a_megabyte_prompt_that_arrives_intact(scratch):
    filler = "\"quoted\" 'single' `tick` $(x) \\n 导出 é\n" * 700
    (scratch.notes / "filler").write_text(filler)
    scratch.agent("ok; cat $NOTES/filler; echo end of $T")
    scratch.plan(
        *(task(f"t{n}") for n in range(40)), task("z", dependsOn=[f"t{n}" for n in range(40)])
    )
    scratch.run()
    prompt = scratch.prompt("z.1")
    assert len(prompt.encode()) > 1 << 20
    assert all(f"{filler}end of t{n}\n" in prompt for n in range(40))


def test_text_stays_text(scratch):
    awkward = (
        "-rf {{x}} {% if %} $(touch $NOTES/ran) `x` <script> <!channel> [/bold] \x1b]0;title\x07"
    )
    (scratch.notes / "awkward").write_text(awkward)
    scratch.agent("echo x > ./$T.txt; handoff blocked; cat $NOTES/awkward; cat $NOTES/awkward >&2")
    scratch.plan(task("-a", scopedGoal=awkward), goal=awkward)
    shown = [scratch.run(code=1).stdout]
    shown += [scratch.baton(name, "job").stdout for name in ("status", "tree", "inbox")]
    shown += [scratch.baton(name, "job", "--", "-a").stdout for name in ("tail", "inspect")]
    assert scratch.prompt("-a.1").count(awkward) == 2
    assert awkward[:40] in scratch.git("log", "-1", "orch/job/-a")
    assert "\\x1b]0;title" in "".join(shown)
    assert "\x1b" not in "".join(shown) + scratch.attention()
    assert not (scratch.notes / "ran").exists()


@pytest.mark.parametrize("stream", ["1", "2"])
def test_an_agent_that_prints_a_gigabyte_leaves_memory_flat(scratch, stream):
    scratch.agent(f"yes 'a line of chatter' | head -c 1000000000 >&{stream}; echo; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"], agent="quiet"))
    scratch.configure(agents={"quiet": scratch.agent("work", "quiet")})
    engine, peak = scratch.start(), 0
    while engine.poll() is None:
        for process in scratch.processes():
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.Error:
                continue
        time.sleep(0.05)
    kept = [
        path for path in scratch.repo.rglob("*") if path.is_file() and path.stat().st_size > 1e9 - 1
    ]
    for path in kept:
        path.unlink()
    assert engine.returncode == 0
    assert 0 < peak < 150 << 20
    assert stream == "2" or (kept and "bytes cut" in scratch.prompt("b.1"))

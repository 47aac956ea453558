"""What travels between the engine and its hosts, and what stays where it is."""

import random

import msgspec
import pytest

from tests.harness import eventually, task
from tests.real.conftest import model, real  # noqa: F401
from tests.real.scripted_model import Run, Say

pytestmark = pytest.mark.real


def test_keys_programs_hooks_and_copied_files_are_the_hosts_own(scratch, fleet):
    def configure(key, program):
        agent = {"kind": "command", "command": [program], "env": {"MODEL_KEY": key}}
        fleet.configure(agents={"scripted": agent}, copy=[".env"], check="echo Logged in private.")

    scratch.agent("""
        echo "$MODEL_KEY $(cat .env) ${TEMPORAL_API_KEY:-none}" > "$NOTES/saw"
        [ $N = 1 ] && { echo aside > aside.txt; git stash -q -u; }
        echo "Said in private." >&2
        work
    """)
    configure("host-key", str(scratch.root / "agent.sh"))
    host = fleet.host("one")
    hook = host.clone / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho formatted > a.txt\n")
    hook.chmod(0o755)
    (host.clone / ".env").write_text("host-file")
    host.env["TEMPORAL_API_KEY"] = scratch.env["TEMPORAL_API_KEY"] = "server-key"
    configure("engine-key", "/only/on/the/hosts")
    for clone in (host.clone, scratch.repo):
        config = clone / "baton.toml"
        config.write_text(config.read_text().replace('{"address"', '{"tls" = false, "address"'))
    host.start()
    scratch.write({".env": "engine-file"})
    scratch.git("branch", "only-here")
    scratch.plan(task("a", startingRef="only-here"))
    scratch.run()

    assert (scratch.notes / "saw").read_text() == "host-key host-file none\n"
    assert scratch.files() == {"README.md", "a.txt"}
    assert scratch.show("a.txt") == "formatted"
    stash = scratch.git("for-each-ref", "--format=%(objectname)", "refs/baton/job/kept")
    assert scratch.show("aside.txt", f"{stash}^3") == "aside"
    # The remote's refs have gone, but their objects are still there to look at.
    objects = scratch.git("cat-file", "--batch-all-objects", "--batch-check", cwd=fleet.remote)
    blobs = {line.split()[0] for line in objects.splitlines() if " blob " in line}
    code = scratch.git("rev-list", "--all", "--objects", "--no-object-names").split()
    assert blobs <= set(code)
    sent = scratch.git(
        "show", "--no-patch", *(line.split()[0] for line in objects.splitlines()), cwd=fleet.remote
    )
    assert "formatted" in sent and fleet.transcripts("Said in private.")
    assert not any(word in sent for word in ("private", "-key", "-file", "/only/on/the/hosts"))
    for folder in (scratch.repo, host.clone):
        for path in filter(lambda each: each.is_file(), folder.rglob("*")):
            assert b"server-key" not in path.read_bytes(), path


def test_long_text_large_files_and_conflicts_make_the_trip(scratch, fleet):
    scratch.agent("""
        case $T.$N in
          a.1) signal a; await b; echo a > same.txt; cat large.bin large.bin > larger.bin
               ok; cat .orchestrate/job/notes.md ;;
          b.1) signal b; await landed; echo b > same.txt; ok ;;
          b.2) grep -q '<<<<<<<' same.txt && echo both > same.txt && ok ;;
        esac
    """)
    scratch.git("lfs", "install")
    scratch.commit({".gitattributes": "*.bin filter=lfs -text\n", "large.bin": "large\n"})
    host = fleet.host("one")
    scratch.git("lfs", "install", "--local", cwd=host.clone)
    host.start(slots=2)
    # Even compressed, it is more than Temporal carries at once.
    notes = random.Random(0).randbytes(2_200_000).hex()
    scratch.write({".orchestrate/job/notes.md": notes})
    scratch.plan(task("a"), task("b"))
    engine = scratch.start()
    eventually(lambda: scratch.git("cat-file", "-t", "baton/job:same.txt", check=False))
    scratch.signal("landed")

    assert engine.wait() == 0
    assert scratch.show("same.txt") == "both"
    assert notes in scratch.baton("handoff", "job", "a").stdout
    assert scratch.show("larger.bin").startswith("version https://git-lfs")
    fleet.remote.rename(fleet.remote.with_name("gone"))
    assert scratch.git("cat-file", "--filters", "baton/job:larger.bin") == "large\nlarge"


def test_a_session_continues_on_its_host_and_starts_afresh_elsewhere(scratch, fleet, model, real):  # noqa: F811
    """Claude Code, on a scripted model. The check sends it back twice."""
    seen = []

    def script(conversation):
        if conversation.results:
            return Say(f"## Status\nsuccess\n\n## Notes\nReply {len(seen)}.")
        seen.append(conversation)
        if len(seen) == 2:
            home = hosts[fleet.turns("a")[0].host]
            home.process.terminate()
            home.says("Draining")
        return Run("echo line >> a.txt")

    model.script = script
    scratch.env["HTTPS_PROXY"], scratch.env["NO_PROXY"] = model.url, "127.0.0.1,localhost"
    fleet.configure(
        {"host_timeout": "24s"},
        agent="claude",
        agents={"claude": msgspec.to_builtins(real.config("claude"))},
        task_check='test ! -e a.txt || test "$(wc -l < a.txt)" = 3',
    )
    hosts = {name: fleet.host(name).start() for name in ("one", "two")}
    for host in hosts.values():
        host.says("is listening")
    scratch.plan(task("a"))
    scratch.run()

    first, second, third = fleet.turns("a")
    assert first.host == second.host != third.host
    assert first.outcome.session.id == second.outcome.session.id != third.outcome.session.id
    assert ("assistant", first.outcome.message) in seen[1].messages
    assert "assistant" not in dict(seen[2].messages) and "Do a" in seen[2].prompt
    costs = [turn.outcome.usage.cost_usd for turn in (first, second, third)]
    assert all(costs)
    assert scratch.json("status", "job")["costUsd"] == pytest.approx(sum(costs))

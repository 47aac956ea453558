"""The skill: its format, its installation, and every command that it tells a model to run."""

import hashlib
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from baton.skill import SOURCE
from tests.hosts.host import returns, write
from tests.real.agents import program
from tests.real.scripted_model import Say

PLACES = (".claude/skills/orchestrate", ".agents/skills/orchestrate")
FILES = sorted(str(path.relative_to(SOURCE)) for path in SOURCE.rglob("*") if path.is_file())


class Page:
    """One file of the skill, followed to the letter."""

    def __init__(self, scratch, name, **values):
        self.scratch, self.values = scratch, values
        self.text = (SOURCE / name).read_text()
        self.unused = {line for block in self._blocks("sh") for line in block.splitlines()}
        self.commands = sorted(self.unused)

    def _blocks(self, language):
        blocks = re.findall(rf"```{language}\n(.*?) *```", self.text, re.DOTALL)
        return [textwrap.dedent(block) for block in blocks]

    def _filled(self, text, values):
        values = self.values | values
        return re.sub(r"\b[A-Z_]{4,}\b", lambda word: values[word[0]], text)

    def sample(self, language, index=0):
        return self._filled(self._blocks(language)[index], {})

    def run(self, opening, code=0, **values):
        (command,) = (each for each in self.commands if each.startswith(f"baton {opening}"))
        self.unused.discard(command)
        argv, scratch = ["sh", "-c", self._filled(command, values)], self.scratch
        done = subprocess.run(argv, cwd=scratch.repo, env=scratch.env, capture_output=True)
        assert done.returncode == code, done
        return json.loads(done.stdout) if "--json" in command else done.stdout.decode()


def test_orchestrate_passes_the_goal_on_untouched_and_sees_the_run_through(scratch):
    scratch.agent("""
        case $T.$N in
          root.1) set_plan questions '["Which one?"]'; echo Asked. ;;
          root.2) add_tasks '[{"name": "a"}]'; echo Published. ;;
          root.*) ok ;;
          *) work ;;
        esac""")
    goal = '--don\'t $(touch x) `y` "z"\n  保持 {{it}}'
    page = Page(scratch, "SKILL.md")
    started = page.run("kickoff --json", GOAL=goal.replace("'", "'\\''"))
    page.values["SLUG"] = Path(started["workspace"]).name
    page.run("run", code=1)
    assert f"<goal>\n{goal}\n</goal>" in scratch.prompt("root.1")
    page.run("answer", QUESTION_ID=page.run("inbox").split()[1], ANSWER="The first")
    assert "UNCHECKED" in page.run("run")
    assert "done" in page.run("status")
    assert "a.txt" in page.run("review")
    assert "success" in page.run("handoff", TASK="a")
    assert "a.txt" in page.run("diff")
    page.run("kill")
    assert page.run("kickoff --queue", GOAL="More")["queued"] == "g1"
    page.run("queue")
    assert not page.unused


def test_the_sample_plan_runs(scratch):
    scratch.agent("""
        case $T in
          export) mkdir -p src/export; echo x > src/export/csv.py; ok ;;
          verify-*) verdict unit-test-verified fine ;;
          *) work ;;
        esac""")
    page = Page(scratch, "references/plans.md", SLUG="job", CHECK="true")
    scratch.write({".orchestrate/job/plan.json": page.sample("json")})
    page.run("validate")
    page.run("run")
    assert {"src/export/csv.py", "manual.txt"} <= scratch.files()
    assert not page.unused


def test_the_sample_board_is_driven_by_claim_and_report(scratch, tmp_path):
    reply = tmp_path / "reply.md"
    page = Page(scratch, "references/lines.md", SLUG="job", LINE="quiz", REPLY_FILE=str(reply))
    scratch.write(
        {".orchestrate/job/board.toml": page.sample("toml"), "baton.toml": page.sample("toml", 1)}
    )
    page.run("validate")
    claim = page.run("claim SLUG --wait")
    assert page.run("claim SLUG --renew", CLAIM_ID=claim["id"])["prompt"] == claim["prompt"]
    page.run("line pause")
    assert "paused" in page.run("board")
    page.run("line resume")
    named = set(re.findall(r"`([a-z]+[A-Za-z]*)`", page.text.partition("## Claim and")[2]))
    while claim["id"]:
        named -= {*claim, claim["status"]}
        write(claim, f"{claim['variables']['BATON_NODE']}.txt")
        reply.write_text(returns(claim))
        claim = page.run("report", CLAIM_ID=claim["id"])
    assert {"build.txt", "review.txt"} <= scratch.files()
    assert named == {claim["status"]} == {"done"}
    assert not page.unused


def test_it_installs_whole_and_passes_the_validator(scratch):
    (scratch.repo / "sub").mkdir()
    places = scratch.json("skill", "install", cwd=scratch.repo / "sub")
    assert [each["folder"] for each in places] == [str(scratch.repo / place) for place in PLACES]
    validator = Path(sys.executable).with_name("agentskills")
    subprocess.run([validator, "validate", scratch.repo / PLACES[0]], check=True)
    for place in PLACES:
        for name in FILES:
            assert (scratch.repo / place / name).read_bytes() == (SOURCE / name).read_bytes()
    links = re.findall(r"\]\((.+?)\)", (SOURCE / "SKILL.md").read_text())
    assert sorted(["SKILL.md", *links]) == FILES


def test_an_old_version_is_updated_but_an_edit_is_kept_unless_forced(scratch):
    scratch.baton("skill", "install")
    old, edited = (scratch.repo / place for place in PLACES)
    receipt = json.loads((old / ".baton-installed.json").read_text())
    for name in ("SKILL.md", "retired.md"):
        (old / name).write_bytes(b"An old version.\r\n")
        receipt[name] = hashlib.sha256(b"An old version.\n").hexdigest()
    (old / ".baton-installed.json").write_text(json.dumps(receipt))
    (old / "mine.md").write_text("Mine.")
    (edited / "SKILL.md").write_text("My edit.")

    error = scratch.baton("skill", "install", code=2).stderr
    assert (str(edited / "SKILL.md") in error, str(old) in error) == (True, False)
    assert (edited / "SKILL.md").read_text() == "My edit."
    assert (old / "retired.md").exists()

    assert [each["result"] for each in scratch.json("skill", "install", "--force")] == [
        "updated"
    ] * 2
    assert {path.name for path in old.glob("*.md")} == {"SKILL.md", "mine.md"}
    assert {each["result"] for each in scratch.json("skill", "install")} == {"unchanged"}


def test_for_the_user_it_needs_no_repository_and_spares_another_skill_of_its_name(scratch):
    home = Path(scratch.env["HOME"])
    assert "--user" in scratch.baton("skill", "install", cwd=home, code=2).stderr
    theirs = home / PLACES[0] / "SKILL.md"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("Someone else's.")
    assert "--force" in scratch.baton("skill", "install", "--user", cwd=home, code=2).stderr
    scratch.baton("skill", "install", "--user", cwd=home, env={"CLAUDE_CONFIG_DIR": f"{home}/c"})
    assert (home / "c/skills/orchestrate/SKILL.md").exists()
    assert (home / PLACES[1] / "SKILL.md").exists()
    assert theirs.read_text() == "Someone else's."


@pytest.mark.real
def test_codex_offers_it_to_its_model(scratch, real, model):
    scratch.baton("skill", "install")
    model.script = lambda conversation: Say("ok")
    argv = [program("codex"), "exec", "$orchestrate Feed the walrus"]
    env = real.env | real.config("codex").env
    subprocess.run(argv, cwd=scratch.repo, env=env, stdin=subprocess.DEVNULL, check=True)
    assert "baton kickoff" in model.seen[0].text


@pytest.mark.real
def test_claude_code_finds_it_as_a_command(scratch, real, model):
    scratch.baton("skill", "install")
    model.script = lambda conversation: Say("ok")
    argv = [program("claude"), "-p", "/orchestrate Feed the walrus"]
    env = real.env | real.config("claude").env
    subprocess.run(argv, cwd=scratch.repo, env=env, stdin=subprocess.DEVNULL, check=True)
    assert "baton kickoff" in model.seen[0].text
    assert "Feed the walrus" in model.seen[0].text

"""A run's checkouts share one copy of the packages, and no edit of one reaches another."""

import fcntl
import os
import re
import sys
from contextlib import contextmanager

import pytest

from baton.runners import sandbox
from baton.runners.trash import Trash
from tests.harness import eventually, need, task
from tests.real.install import TOOLS

# As uv does, it keeps what is there, and writes the checkout's path into what it installs.
INSTALLER = """\
if [ ! -f .venv/lib/package ]; then
  echo "$PWD" >> "$NOTES/installs"
  mkdir -p .venv/lib/__pycache__ .venv/bin src/built
  : > .venv/pyvenv.cfg; echo more > .venv/lib/other
  mkdir -p ~/.cache/uv; test -e ~/.cache/uv/package || echo sound > ~/.cache/uv/package
  if [ $UV_LINK_MODE = copy ]; then cp ~/.cache/uv/package .venv/lib
  else ln ~/.cache/uv/package .venv/lib; fi
  echo spare > .venv/lib/spare
  echo "$PWD" > .venv/bin/path; ln -s "$PWD/src" .venv/lib/src; echo "$PWD" > src/built/path
  printf '%s\\0' "$PWD" > .venv/lib/__pycache__/cached
  test ! -e compiles || printf '%s\\0' "$PWD" > .venv/bin/program
fi
"""
IS_SOUND = """\
test "$(cat .venv/lib/package .venv/lib/other | tr -d \\\\n)" = soundmore &&
test "$(cat .venv/bin/path src/built/path | uniq)" = "$PWD" &&
test "$(readlink .venv/lib/src)" = "$PWD/src" &&
test ! -e .venv/lib/__pycache__/cached -o ! -L ../layer
"""


@pytest.fixture
def project(scratch, tmp_path):
    need("bwrap")
    if not sandbox.layers_in(tmp_path):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("bubblewrap has no overlays here")
    files = {"uv": INSTALLER, "sound": IS_SOUND, "src/code": "", ".gitignore": ".venv\nbuilt\n"}
    scratch.commit(files)
    (uv := scratch.root / "bin/uv").write_text("#!/bin/sh\nexec sh ./uv")
    uv.chmod(0o755)
    scratch.configure(setup="uv sync", setup_inputs=["uv"], check="sh sound")
    return scratch


def installs(scratch):
    return re.findall(r"/(agent|check|baton)-[^/]+/work", (scratch.notes / "installs").read_text())


def test_packages_are_installed_for_the_base_and_the_last_proof_and_edits_stay_put(project):
    project.agent("""
        sh sound || exit 1
        case $BATON_TASK in
          edits)
            test ../layer/.venv/lib/package -ef ~/.cache/uv/package || exit 1
            echo broken > .venv/lib/package
            for layer in ../layer ../../packages/*/; do echo broken > $layer/.venv/lib/other; done
            signal edited; await end;;
          looks) await edited; sh sound && git mv src moved && git mv moved src || exit 1;;
          deletes) rm -rf .venv;;
          vendors) cp "$NOTES/installs" "$NOTES/so-far"; git add --force .venv/lib/spare;;
        esac
        work
    """)
    later = [task("deletes", dependsOn=["looks"]), task("vendors", dependsOn=["deletes"])]
    # The edited checkout is busy until these have landed, so they get the other one.
    project.plan(task("edits"), task("looks"), *later)
    engine = project.start()
    eventually(lambda: "vendors.1" in project.turns() or engine.poll() is not None)
    project.signal("end")
    assert engine.wait() == 0, (project.root / "background.log").read_text()
    assert sorted(project.turns()) == ["deletes.1", "edits.1", "looks.1", "vendors.1"]
    assert len((project.notes / "so-far").read_text().split()) == 1
    assert installs(project)[-1] == "check" and len(installs(project)) > 1
    assert project.show(".venv/lib/spare") == "spare"
    assert {path for path in project.files() if path.startswith(".venv")} == {".venv/lib/spare"}


def test_a_program_that_was_built_for_one_path_is_not_shared(project):
    project.commit({"compiles": ""})
    project.plan(task("a"))
    project.run()
    assert {*installs(project)} == {"baton", "agent", "check"} and len(installs(project)) > 3
    assert not list(project.root.glob("home/.cache/baton-*"))


@pytest.mark.parametrize(("changed", "installed"), [("code", []), ("uv.lock", ["check"])])
def test_the_last_proof_of_uv_sync_installs_again_only_for_other_inputs(
    project, changed, installed
):
    project.commit({"uv": f"{INSTALLER}rm -rf src/built"})
    project.configure(setup="uv sync --locked", check="grep -q sound .venv/lib/package")
    project.agent(f"echo broken > .venv/lib/package; echo new > src/{changed}; work")
    project.plan(task("a"))
    project.run()
    assert installs(project) == ["baton", *installed]


def test_a_set_up_that_edits_a_package_reaches_neither_the_store_nor_the_next_set_up(project):
    edit, check = "echo edited > .venv/lib/package", "grep -q sound .venv/lib/package"
    project.plan(task("a"))
    for setup in (f"uv sync && {edit} && false", f"uv sync; {edit}"):
        project.configure(setup=setup, check=f"{check} || exit 127")
        project.run(code=2)
    assert (project.root / "home/.cache/uv/package").read_text() == "sound\n"
    project.configure(setup="uv sync", check=check)
    project.run()


@pytest.mark.real
def test_uv_venv_does_not_refuse_the_environment_that_baton_has_put_there(scratch):
    scratch.commit({".gitignore": ".venv\n"})
    setup = f"uv venv --offline -p {sys.executable} && uv pip list"
    (scratch.root / "bin/uv").symlink_to(TOOLS / "uv/bin/uv")
    scratch.configure(setup=setup, check=".venv/bin/python -V")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.turns() == ["a.1"]


def test_without_the_sandbox_no_package_is_a_hard_link_to_a_store(scratch):
    (scratch.notes / "store").write_text("sound\n")
    # Set-up installs as bun does, which has no variable for it, and the agent as uv or pnpm does.
    setup = (
        'mkdir -p deps; ln -f "$NOTES/store" deps/one; : > deps/built; ln -f deps/built deps/too'
    )
    scratch.commit({".gitignore": "deps\n", "pnpm-lock.yaml": ""})
    check = "grep -q sound deps/one && test deps/built -ef deps/too"
    scratch.configure(sandbox="off", setup=setup, check=check)
    scratch.env["UV_LINK_MODE"] = "symlink"
    scratch.agent("""
        test "$UV_LINK_MODE $npm_config_package_import_method" = "copy clone-or-copy" ||
            ln "$NOTES/store" deps/two
        echo broken | tee deps/one > deps/two; work
    """)
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.notes / "store").read_text() == "sound\n"


@contextmanager
def holding(folder):
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    yield
    os.close(lock)


def test_large_folders_are_deleted_in_the_background_with_what_a_kill_left(tmp_path):
    run, left = tmp_path / "run", tmp_path / ".trash/left/locked"
    for folder in (run / "large", run / "small", left):
        folder.mkdir(parents=True)
        (folder / "link").symlink_to(tmp_path / "kept")
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/file").touch()
    left.chmod(0o500)
    for number in range(2001):
        os.link(tmp_path / "kept/file", run / f"large/{number}")
    with holding(tmp_path / ".trash"):  # as another process that is emptying it does
        Trash(run).delete([run / "small"])
        Trash(run).delete([run / "large"])
        assert not list(run.iterdir()) and len(list(tmp_path.glob(".trash/*"))) == 2
    eventually(lambda: not list(tmp_path.glob(".trash/*")))
    assert (tmp_path / "kept/file").exists()

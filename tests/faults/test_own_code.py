"""Commands and agents run their checkout's code, even if the user's shell points at the user's."""

import subprocess
import sys

import pytest

from tests.harness import task

TURNS = ["a.1", "a.2", "a.3"]
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {"app": "%s/app"}
class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + ".py") if name in MAPPING else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("way", ["editable", "editable with a finder", "PYTHONPATH"])
def test_a_check_does_not_pass_on_the_code_in_the_users_tree(scratch, way):
    scratch.commit({".gitignore": ".venv\n__pycache__\n", "src/app.py": "state = 'good'\n"})
    source, venv = scratch.repo / "src", scratch.repo / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/python*/site-packages")
    # Not among the packages, where Debian's own would hide it.
    (scratch.notes / "sitecustomize.py").write_text("import sys; sys.customized = True")
    scratch.env["PYTHONPATH"] = str(scratch.notes)
    scratch.env["PATH"] = f"{venv}/bin:{scratch.env['PATH']}"
    if way == "editable":
        (packages / "app.pth").write_text(str(source))
    elif way == "PYTHONPATH":
        scratch.env["PYTHONPATH"] += f":{source}"
    else:
        (packages / "app.pth").write_text("import __editable___app_finder")
        (packages / "__editable___app_finder.py").write_text(FINDER % source)
    check = """python -Bc 'import app, sys; assert sys.customized and app.state != "bad"'"""
    scratch.configure(check=check)
    scratch.agent("""case $N in
        1) echo "state = 'bad'" > src/app.py ;;
        2) mv src moved ;;
        3) mv moved src; echo "state = 'better'" > src/app.py ;;
      esac; python -Bc 'import app; print(app.state)' >> "$NOTES/seen"; ok""")
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.turns(), scratch.show("src/app.py")) == (TURNS, "state = 'better'")
    assert (scratch.notes / "seen").read_text().split() == ["bad", "better"]


def test_a_check_finds_the_checkouts_programs_before_the_users(scratch):
    scratch.write({"bin/app": "#!/bin/sh\n"})
    (scratch.repo / "bin/app").chmod(0o755)
    scratch.commit({"bin/app": "#!/bin/sh\n"})
    # A toolchain that is a clone of its own is in no checkout, so the user's must serve.
    scratch.write({"sdk/bin/tool": "#!/bin/sh\n", ".git/info/exclude": "sdk\n"})
    (scratch.repo / "sdk/bin/tool").chmod(0o755)
    scratch.git("init", "-q", "sdk")
    scratch.git("-C", "sdk", "add", ".")
    scratch.env["PATH"] += f":{scratch.repo}/bin:{scratch.repo}/sdk/bin"
    scratch.configure(check="tool && app")
    scratch.agent("""case $N in
        1) echo false >> bin/app ;; 2) rm bin/app ;; 3) git checkout -q main bin ;;
      esac; work""")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.turns() == TURNS

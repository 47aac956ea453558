"""`make bench`, or `make bench ARGS="overhead commands"` for some of its parts."""

import subprocess
import sys
from pathlib import Path

from bench import backlog, engine, features, fronts, projects

PARTS = [
    "overhead",
    "reuse",
    "slow_commands",
    "uv_project",
    "pnpm_project",
    "large_repositories",
    "scheduling",
    "in_flight",
    "commands",
    "controls",
    "features",
    "refusals",
    "long_queue",
    "long_history",
    "many_tasks",
    "many_rounds",
]
# These stand alone. The first two need the programs that `make test-real` installs.
SCRIPTS = ["dashboard", "temporal", "team"]

held = []
for part in sys.argv[1:] or PARTS + SCRIPTS:
    if part in PARTS:
        modules = (backlog, engine, features, fronts, projects)
        held += next(getattr(each, part) for each in modules if hasattr(each, part))()
    elif part in SCRIPTS:
        script = Path(__file__).with_name(f"{part}.py")
        held.append(subprocess.run([sys.executable, script]).returncode == 0)
    else:
        sys.exit(f"There is no part {part}. Choose from: {', '.join(PARTS + SCRIPTS)}.")
sys.exit(0 if all(held) else 1)

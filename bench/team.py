"""What one pass of each follower costs on a large run: `python bench/team.py [TASKS]`."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from baton.git.repository import Repository
from baton.lifecycle import creation
from baton.model.plan import Plan, TaskSpec
from baton.model.run import Options
from baton.rules import tasks
from baton.store.database import Store
from baton.store.home import Home
from baton.team.reader import Reader
from baton.team.slack.mirror import SlackMirror
from baton.team.snapshots import StateBranch


def finished_run(folder: Path, size: int) -> tuple[Repository, Home]:
    git = ["git", "-C", str(folder), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Base"], check=True)
    repo, plan = Repository.discover(folder), Plan(goal="Bench", root_slug="bench")
    state = creation.begin(repo, folder / "workspace", plan, "tree", Options(), planner=False)
    for number in range(size):
        task = tasks.add(state, state.root, TaskSpec(f"t{number}", "worker", f"Do part {number}"))
        task.started_at, task.turns = state.now, 1
        tasks.import_at(state, task, "done")
    home = Home(repo.git_dir, "bench")
    creation.save(home, state)
    return repo, home


def main(size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        repo, home = finished_run(Path(folder), size)
        with closing(Store.open(home.database)) as store:
            reader, branch = Reader(store), StateBranch(home, repo)
            mirror = SlackMirror(home, repo, lambda _: None, listens=False)
            passes: dict[str, Callable[[], object]] = {
                "read the store": reader.state,
                "read it, unchanged": reader.state,
                "take a snapshot": lambda: branch.take(reader.state(), store, 0),
                "compare with Slack": lambda: mirror.plan(reader, now=True),
            }
            print(f"{size:,} tasks{'wall ms':>22}{'thread ms':>11}")
            for name, work in passes.items():
                wall, own = time.perf_counter(), time.thread_time()
                work()
                wall, own = time.perf_counter() - wall, time.thread_time() - own
                print(f"{name:24}{1000 * wall:10.1f}{1000 * own:11.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)

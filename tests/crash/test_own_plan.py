"""Baton never takes a plan that it wrote itself for the user's edit."""

from baton.engine import source
from baton.store.home import Home
from tests.rules.world import World


def test_however_many_engines_die_just_before_they_replace_it(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    home, state = Home(tmp_path / ".git", "job"), World(planner=True).state
    source.Source(home, state).show()
    replace_file = source.replace_file
    monkeypatch.setattr(
        source,
        "replace_file",
        lambda path, data: path.name == "plan.json" or replace_file(path, data),
    )
    for number in range(3):
        state.root.plan.summary = f"Version {number}"
        source.Source(home, state).show()
        assert source.Source(home, state).edit() is None

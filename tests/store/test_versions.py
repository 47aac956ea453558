"""Opening a store that another version of Baton wrote, or that is damaged."""

import sqlite3
from contextlib import closing

import pytest

from baton.store import database
from baton.store.database import Store
from tests.harness import task

RENAME_THE_RUN = """UPDATE run SET data = json_set(CAST(data AS TEXT), '$.slug', 'migrated')"""


@pytest.fixture
def path(scratch):
    scratch.plan(task("a"))
    scratch.run()
    return scratch.repo / ".git/baton/job/store.db"


def pragma(path, text):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(f"PRAGMA {text}").fetchone()


def test_a_store_from_a_newer_version_is_refused_and_left_alone(scratch, path):
    pragma(path, f"user_version = {len(database.MIGRATIONS) + 1}")
    before = path.read_bytes()
    for command in ("status", "run"):
        assert "written by a newer Baton. Upgrade" in scratch.baton(command, "job", code=2).stderr
    assert path.read_bytes() == before


def test_a_reader_migrates_an_older_store_in_memory_and_a_writer_on_disk(path, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, RENAME_THE_RUN])
    before = path.read_bytes()
    with closing(Store.open(path)) as reader:
        state = reader.load()
    assert (state.run.slug, state.tasks["a"].phase) == ("migrated", "done")
    assert path.read_bytes() == before
    assert pragma(path, "user_version") == (len(database.MIGRATIONS) - 1,)

    with closing(Store.open(path, write=True)) as writer:
        assert writer.run().slug == "migrated"
    assert pragma(path, "user_version") == (len(database.MIGRATIONS),)


def test_a_damaged_store_is_one_clear_error(scratch, path):
    for file in path.parent.glob("store.db*"):
        file.unlink()
    path.write_bytes(b"x" * 5000)
    error = scratch.baton("status", "job", code=2).stderr
    assert f"{path} is damaged" in error
    assert f"Remove {path.parent} to forget the run" in error

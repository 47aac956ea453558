"""What a release stored opens, whole, in this one. Each new format version adds its own samples."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from baton.rules import promises, step
from baton.store.database import MIGRATIONS, Store

SAMPLES = sorted(Path(__file__).with_name("released").glob("*.sql"))


def test_every_format_version_has_a_sample():
    assert {int(each.name.split("-")[0]) for each in SAMPLES} == {*range(1, len(MIGRATIONS) + 1)}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_released_store_opens_whole_and_goes_on(tmp_path, sample):
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        db.executescript(sample.read_text())
    with closing(Store.open(tmp_path / "store.db", write=True)) as store:
        state, records = store.load(), [each for _, each in store.log()]
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        (run,) = db.execute("SELECT data FROM run").fetchone()
        rows = db.execute("SELECT * FROM rows").fetchall()
        stored = [json.loads(data) for (data,) in db.execute("SELECT data FROM records")]

    # A field that had been renamed or dropped would be missing when the row is encoded again.
    def again(value):
        return json.loads(msgspec.json.encode(value))

    assert again(state.run) == json.loads(run)
    assert all(again(getattr(state, kind)[key]) == json.loads(data) for kind, key, data in rows)
    assert again(records) == stored
    step.dispatch(state, state.run.created_at)
    assert promises.dropped(state) == []

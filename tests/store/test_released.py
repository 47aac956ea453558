"""What a release stored opens, whole, in this one. Each new format version adds its own samples."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from baton.model.effects import Move
from baton.model.events import Checked
from baton.model.jobs import CheckResult, CommandRun
from baton.rules import promises, step
from baton.store.database import MIGRATIONS, Store

SAMPLES = sorted(Path(__file__).with_name("released").glob("*.sql"))


def test_every_format_version_has_a_sample():
    assert {int(each.name.split("-")[0]) for each in SAMPLES} == {*range(1, len(MIGRATIONS) + 1)}


def stored_rows(path):
    with closing(sqlite3.connect(path)) as db:
        (run,) = db.execute("SELECT data FROM run").fetchone()
        rows = db.execute("SELECT kind, data FROM rows WHERE kind != 'passes' ORDER BY rowid")
        records = db.execute("SELECT 'records', data FROM records")
        return [(kind, json.loads(data)) for kind, data in [("run", run), *rows, *records]]


def leaves(value):
    if not isinstance(value, dict | list):
        return {value}
    return set().union(*map(leaves, value.values() if isinstance(value, dict) else value))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_released_store_opens_whole_and_goes_on(tmp_path, sample):
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        db.executescript(sample.read_text())
    before = stored_rows(tmp_path / "store.db")
    with closing(Store.open(tmp_path / "store.db", write=True)) as store:
        state, records = store.load(), [each for _, each in store.log()]
    tables = {"run": [state.run], "records": records}
    loaded = {
        kind: iter(tables.get(kind) or list(getattr(state, kind).values())) for kind, _ in before
    }

    # A field that had been renamed or dropped would be missing when the row is encoded again.
    for kind, stored in before:
        again = json.loads(msgspec.json.encode(next(loaded[kind])))
        if kind == "records" or sample.name.startswith(f"{len(MIGRATIONS)}-"):
            assert again == stored
        else:
            # Counts have fields, a verdict is its verifier's, and a subject has no number.
            moved = {*stored.get("strikes", ()), stored.get("verification"), "root#1"}
            assert leaves(stored) - {None} <= leaves(again) | moved
    step.dispatch(state, state.run.created_at)
    assert promises.dropped(state) == []


def test_a_check_in_flight_on_a_red_base_blames_nobody(tmp_path):
    check = {"type": "Check", "id": "r-99", "purpose": "landing", "commit": "c1", "checkout": 1}
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        db.executescript(SAMPLES[0].with_name("1-tree.sql").read_text())
        db.execute("INSERT INTO rows VALUES ('outbox', 'r-99', ?)", [json.dumps(check)])
        scope = {"red": ["check"], "batch": ["a"], "effect": "r-99", "error": None}
        patch = "UPDATE rows SET data = json_patch(data, ?) WHERE kind = 'scopes' AND key = ''"
        db.execute(patch, [json.dumps(scope)])
        db.commit()
    with closing(Store.open(tmp_path / "store.db", write=True)) as store:
        state = store.load()
    failed = CheckResult(runs=[CommandRun("check", 1)])
    step.apply(state, Checked("r-99", "c1", failed), state.run.created_at)
    assert isinstance(state.outbox[state.root.effect], Move)
    assert state.tasks["a"].gating.bar.red == ["check"]

import json

from baton.formats.state import AndonRow, StateFile, TaskRow, read_state, timestamp, write_state

ROW = TaskRow(name="a", type="worker", branch="orch/s/a", starting_ref="main", status="pending")


def test_every_real_state_is_written_back_as_it_was(corpus):
    files = list(corpus.rglob("state.json"))
    assert files
    for file in files:
        data = file.read_bytes()
        assert json.loads(write_state(read_state(data, file.name))) == json.loads(data)


def test_unset_values_are_null_and_optional_keys_are_left_out():
    written = json.loads(write_state(StateFile("s", [ROW])))
    assert list(written) == ["rootSlug", "tasks", "attention"]
    [row] = written["tasks"]
    assert (row["dependsOn"], row["agentId"], row["verification"]) == ([], None, None)
    assert not {"attempts", "adHoc", "slackRendered"} & set(row)


def test_the_andon_has_only_the_keys_that_are_set():
    state = StateFile("s", [], andon=AndonRow("now", cleared=False))
    assert json.loads(write_state(state))["andon"] == {"lastCheckedAt": "now", "cleared": False}
    assert read_state(write_state(state), "s") == state


def test_a_bad_row_is_refused_with_its_path(refusal):
    data = write_state(StateFile("s", [ROW])).replace(b"pending", b"done")
    [problem] = refusal(read_state, data)
    assert problem.startswith("$.tasks[0].status: must be one of")


def test_times_are_utc_with_milliseconds():
    assert timestamp(0) == "1970-01-01T00:00:00.000Z"
    assert timestamp(1779340913.207) == "2026-05-21T05:21:53.207Z"

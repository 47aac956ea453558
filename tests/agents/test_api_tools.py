"""The tools of the `api` agent."""

import asyncio

import pytest
from pydantic_ai import ModelRetry

from baton.agents.api_tools import edit, read, shell
from tests.agents.supervised import running, wait_until


def test_edit_creates_a_file_but_never_overwrites_or_guesses(tmp_path):
    path = str(tmp_path / "new" / "a.txt")
    edit(path, "", "one two two")
    for old in ("", "two", "three"):
        with pytest.raises(ModelRetry):
            edit(path, old, "x")
    edit(path, "one", "1")
    assert read(path) == "1 two two"


def test_edit_keeps_a_files_line_endings_and_other_bytes(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n\xff\r\n")
    assert read(str(path), start=2, lines=1) == "two\n\n[the file goes on]"
    edit(str(path), "one\ntwo", "1\n2")
    assert path.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n\xff\r\n"


def test_shell_returns_the_end_of_long_output_and_the_exit_code():
    output = asyncio.run(shell("cat; seq 100000; exit 3"))
    assert output.startswith("[the first")
    assert output.endswith("100000\n\n[exit code 3]")


def test_shell_kills_a_command_that_hangs(tmp_path):
    assert "killed after" in asyncio.run(shell(f"cd {tmp_path}; sleep 600 | cat", timeout=0.1))
    wait_until(lambda: not running(tmp_path))

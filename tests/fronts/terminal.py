"""A command in a real pseudo-terminal, with an emulator to see what its user would."""

import os
import select
import subprocess
import sys
import termios

import pyte

from tests.harness import eventually

TAKEN, GIVEN_BACK = b"\x1b[?1049h", b"\x1b[?1049l"
# Make the terminal the command's own, as a login does, so that Ctrl-C reaches it.
LOGIN = """import os, signal, sys
os.login_tty(0)
for each in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP): signal.signal(each, signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])"""


class Terminal:
    def __init__(self, scratch, *argv, env=None, columns=80, lines=24):
        self._master, self._slave = os.openpty()
        self.screen, self.raw = pyte.Screen(columns, lines), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(columns, lines)
        self._modes = termios.tcgetattr(self._slave)
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", LOGIN, *argv],
            cwd=scratch.repo,
            env=scratch.env | {"TERM": "xterm-256color"} | (env or {}),
            stdin=self._slave,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        os.close(self._master)
        os.close(self._slave)
        self.process.wait()

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        termios.tcsetwinsize(self._master, (lines, columns))

    def type(self, keys):
        os.write(self._master, keys.encode())

    def lines(self):
        while select.select([self._master], [], [], 0)[0]:
            chunk = os.read(self._master, 1 << 16)
            self.raw += chunk
            self._stream.feed(chunk)
        return [line.rstrip() for line in self.screen.display]

    def shows(self, *texts):
        """Wait until all of these are on the screen at once, and return its lines."""

        def seen():
            lines = self.lines()
            return all(any(text in line for line in lines) for text in texts) and lines

        try:
            return eventually(seen, str(texts))
        except AssertionError as error:
            raise AssertionError("\n".join([str(error), *self.lines()])) from None

    def wait(self):
        eventually(lambda: self.lines() and self.process.poll() is not None, "the command to end")
        self.lines()
        return self.process.returncode

    def is_given_back(self):
        self.lines()
        return self.raw.count(TAKEN) == self.raw.count(GIVEN_BACK) > 0

    def is_as_it_was(self):
        wraps = pyte.modes.DECAWM in self.screen.mode
        same_modes = termios.tcgetattr(self._slave) == self._modes
        return self.is_given_back() and wraps and same_modes and not self.screen.cursor.hidden

    def afterwards(self):
        """What was printed after the view had gone."""
        return self.raw.rpartition(GIVEN_BACK)[2].decode().replace("\r\n", "\n")

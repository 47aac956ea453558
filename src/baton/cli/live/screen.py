"""The terminal while the view has it. However the view ends, the terminal is given back as it was.

The view uses the alternate screen, because only that can be redrawn cleanly after a resize.
"""

import os
import signal
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

from baton.cli.live.frame import StyledLine

# The alternate screen, no cursor, and no wrapping in case a terminal finds a character wider.
_TAKE = "\x1b[?1049h\x1b[?25l\x1b[?7l"
_GIVE_BACK = "\x1b[?7h\x1b[?25h\x1b[?1049l"
_LOCAL_MODES = 3
# Other programs can write to the terminal too, so all of it is drawn again now and then.
_REPAINT_SECONDS = 2.0


class Screen:
    def __init__(self) -> None:
        self._fd = sys.stderr.fileno()
        self._colourless = bool(os.environ.get("NO_COLOR"))
        # Re-entrant, because a signal may come while the main thread is giving the terminal back.
        self._lock = threading.RLock()
        self._modes: list[Any] | None = None
        self._closed = False
        self._size, self._repaint_at = (0, 0), 0.0
        self._shown: dict[int, StyledLine] = {}

    def size(self) -> tuple[int, int]:
        columns, lines = os.get_terminal_size(self._fd)
        return columns or 80, lines or 24

    def draw(self, lines: list[StyledLine], size: tuple[int, int]) -> None:
        """Write the lines that have changed. A job in the background draws nothing."""
        with self._lock:
            if self._closed or os.tcgetpgrp(self._fd) != os.getpgrp():
                return
            if self._modes is None:
                self._take()
            if size != self._size or time.monotonic() > self._repaint_at:
                self._size, self._shown = size, {}
                self._repaint_at = time.monotonic() + _REPAINT_SECONDS
            self._write(
                "".join(
                    f"\x1b[{number};1H{self._render(line, size[0] - 1)}\x1b[K"
                    for number, line in enumerate(lines, 1)
                    if self._shown.get(number) != line
                )
            )
            self._shown = dict(enumerate(lines, 1))

    def print(self, lines: list[StyledLine], width: int) -> None:
        """Write ordinary output, which stays."""
        self._write("".join(f"{self._render(line, width)}\n" for line in lines))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Allow drawing. Enter this on the main thread, which is where signals arrive."""
        numbers = (signal.SIGTSTP, signal.SIGTERM, signal.SIGQUIT)
        caught = [each for each in numbers if signal.getsignal(each) == signal.SIG_DFL]
        for number in caught:
            signal.signal(number, self._step_aside)
        try:
            yield
        finally:
            self.close()
            for number in caught:
                signal.signal(number, signal.SIG_DFL)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._give_back()

    def _step_aside(self, number: int, _: FrameType | None) -> None:
        """Let the signal do what it would have done. After Ctrl-Z and `fg`, drawing starts over."""
        with self._lock:
            self._give_back()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            signal.signal(number, self._step_aside)

    def _take(self) -> None:
        self._modes, self._shown = termios.tcgetattr(self._fd), {}
        quiet = list(self._modes)
        quiet[_LOCAL_MODES] &= ~termios.ECHO
        termios.tcsetattr(self._fd, termios.TCSANOW, quiet)
        self._write(_TAKE)

    def _give_back(self) -> None:
        if self._modes is not None:
            with suppress(OSError, termios.error):
                self._write(_GIVE_BACK)
                # Keys that were pressed unseen must not reach the shell as a command.
                termios.tcsetattr(self._fd, termios.TCSAFLUSH, self._modes)
            self._modes = None

    def _render(self, line: StyledLine, width: int) -> str:
        segments = [Segment(text, Style.parse(style)) for text, style in line]
        if segments:
            segments[-1] = Segment(segments[-1].text.rstrip(), segments[-1].style)
        segments = Segment.adjust_line_length(segments, width, pad=False)
        return "".join(
            style.render(text, color_system=ColorSystem.STANDARD) if style else text
            for text, style, _ in (Segment.remove_color(segments) if self._colourless else segments)
        )

    def _write(self, text: str) -> None:
        sys.stderr.write(text)
        sys.stderr.flush()

"""The `baton` command, and `python -m baton`."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    # Collecting during imports, and taking the interpreter apart at the end, would be a sixth of
    # a short command's time.
    gc.set_threshold(50_000)
    code = 1

    @atexit.register
    def leave() -> None:
        """Registered first, so it runs after every other exit handler."""
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)

    from baton import cli

    try:
        cli.main(prog_name="baton")
    except SystemExit as ending:
        code = ending.code if isinstance(ending.code, int) else int(bool(ending.code))
        raise


if __name__ == "__main__":
    main()

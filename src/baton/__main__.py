"""The `baton` command, and `python -m baton`."""

import gc
import os
import sys
from contextlib import suppress


def _load_msgspec() -> None:
    """It takes up typing_extensions if it finds it, which is slow and does nothing for Baton."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        import msgspec  # noqa: F401

        del sys.modules["typing_extensions"]


def _exit_if_status(arguments: list[str]) -> None:
    """Answer a plain `baton status WS`, which scripts and agents poll, without loading click.

    It only reads, so it has nothing to clean up, and on any trouble the full command can run.
    """
    match arguments:
        case ["status", workspace] if workspace and not workspace.startswith("-"):
            from baton.api.project import open_run
            from baton.views.summary import standing
            from baton.views.terminal import harmless

            with suppress(Exception):
                print(harmless(standing(open_run(workspace).review(brief=True))), flush=True)
                os._exit(0)


def main() -> None:
    # Collecting during imports and at exit frees nothing, and is a sixth of a short command.
    gc.set_threshold(50_000)
    try:
        _load_msgspec()
        _exit_if_status(sys.argv[1:])
        from baton import cli

        cli.main(prog_name="baton")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

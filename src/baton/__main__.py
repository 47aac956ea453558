"""The `baton` command, and `python -m baton`."""

import gc


def main() -> None:
    # Collecting during imports and at exit frees nothing, and is a sixth of a short command.
    gc.set_threshold(50_000)
    from baton import cli

    try:
        cli.main(prog_name="baton")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

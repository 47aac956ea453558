"""The published JSON Schemas. `python -m baton.formats.schema schemas/` rewrites them."""

from typing import Any

import msgspec

from baton.model.board import Board
from baton.model.plan import Plan


def plan_schema() -> dict[str, Any]:
    """The JSON Schema of plan.json."""
    return _schema(Plan)


def board_schema() -> dict[str, Any]:
    """The JSON Schema of board.toml."""
    return _schema(Board)


def _schema(kind: type) -> dict[str, Any]:
    definitions = msgspec.json.schema(kind)["$defs"]
    root = definitions.pop(kind.__name__)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


if __name__ == "__main__":
    import sys
    from pathlib import Path

    from baton.formats.decode import encode_json

    if len(sys.argv) != 2:
        sys.exit("usage: python -m baton.formats.schema FOLDER")
    Path(sys.argv[1], "plan.schema.json").write_bytes(encode_json(plan_schema()))
    Path(sys.argv[1], "board.schema.json").write_bytes(encode_json(board_schema()))

import json
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

from baton.formats.schema import board_schema, plan_schema

PUBLISHED = Path(__file__).parents[2] / "schemas"


def test_the_published_schemas_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "baton.formats.schema", tmp_path], check=True)
    for name, schema in {"plan": plan_schema(), "board": board_schema()}.items():
        Draft202012Validator.check_schema(schema)
        for folder in (tmp_path, PUBLISHED):
            written = json.loads((folder / f"{name}.schema.json").read_bytes())
            assert written == schema, "run: python -m baton.formats.schema schemas/"


def test_real_plans_fit_the_schema_and_a_misspelled_key_does_not(corpus):
    validator = Draft202012Validator(plan_schema())
    for file in corpus.rglob("plan.json"):
        plan = json.loads(file.read_bytes())
        assert validator.is_valid(plan)
        assert not validator.is_valid(plan | {"taks": []})

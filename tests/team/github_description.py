"""Holding the fake's traffic to the OpenAPI description that GitHub publishes.

A request must be one that GitHub describes, with all that it requires. An answer may leave fields
out, but each field that it has must be GitHub's, and of GitHub's type.
"""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator

from tests.real.agents import program


@cache
def _description():
    return json.loads(Path(program("github-api")).read_bytes())


def _resolved(node):
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = _description()["components"][section][name]
    return node


def _problems(schema, value, where, *, whole):
    schema = _resolved(schema)
    if value is None and schema.get("nullable"):
        return []
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return min((_problems(each, value, where, whole=whole) for each in options), key=len)
    rules = ("type", "enum", "maximum", "maxLength", *["required"] * whole)
    validator = Draft4Validator({name: schema[name] for name in rules if name in schema})
    if found := [f"{where}: {error.message}" for error in validator.iter_errors(value)]:
        return found
    for each in value if isinstance(value, list) else ():
        found += _problems(schema["items"], each, f"{where}[]", whole=whole)
    for name, each in value.items() if isinstance(value, dict) else ():
        if field := schema.get("properties", {}).get(name):
            found += _problems(field, each, f"{where}.{name}", whole=whole)
        else:
            found.append(f"{where} has no {name}")
    return found


def _operation(verb, path):
    """Of the operations that fit, the one whose path has the fewest blanks."""
    fitting = [
        (template.count("{"), template, methods[verb.lower()])
        for template, methods in _description()["paths"].items()
        if verb.lower() in methods and template.count("/") == path.count("/")
        if re.fullmatch(re.sub("{.*?}", "[^/]+", template), path)
    ]
    return min(fitting)[2] if fitting else None


def departures(verb, path, values, code, answer):
    """Each way in which one exchange is not as GitHub describes it."""
    where = f"{verb} {path}"
    if not (operation := _operation(verb, path)):
        return [f"{where} does not exist"]
    if verb == "GET":
        listed = map(_resolved, operation["parameters"])
        query = {each["name"]: each["schema"] for each in listed if each["in"] == "query"}
        values = {name: int(text) if "page" in name else text for name, text in values.items()}
        request = {"properties": query}
    else:
        request = operation["requestBody"]["content"]["application/json"]["schema"]
    found = _problems(request, values, f"{where} request", whole=True)
    if str(code) not in operation["responses"]:
        return [*found, f"{where} never answers {code}"]
    if content := _resolved(operation["responses"][str(code)]).get("content"):
        found += _problems(content["application/json"]["schema"], answer, where, whole=False)
    return found

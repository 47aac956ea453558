"""Everything that is wrong with values that msgspec refused. Imported only then."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, ValidationError, validators
from msgspec import inspect

from baton.formats.problems import Problem, Where, show, suggest

_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "object": "an object",
    "string": "text in quotes",
}
# What each pattern of the data types asks for, by how it opens.
_PATTERNS = {
    "^[a-z0-9-]": "a name of lower-case letters, digits and dashes",
    "^[A-Za-z0-9]": "a name of letters, digits, dashes and underscores, a letter or digit first",
    "^[0-9]": 'a duration such as "90s", "30m", "2h" or "1d"',
}


def diagnose(
    values: Any,
    kind: type,
    check: Callable[[Any], Iterator[Problem]],
    refusal: msgspec.ValidationError,
) -> Iterator[Problem]:
    """The faults of shape, then those that `check` finds in the parts that have their shape."""
    faulty: set[Where] = set()
    for error in _validator(kind).iter_errors(values):
        for problem in _explain(error):
            if problem.where not in faulty:
                faulty.add(problem.where)
                yield problem
    if not faulty:
        yield Problem((), str(refusal))
    for problem in check(_salvage(values, inspect.type_info(kind))):
        if not any(problem.where[:n] in faulty for n in range(len(problem.where) + 1)):
            yield problem


def _validator(kind: type) -> Any:
    structs = {f"#/$defs/{cls.__name__}": cls for cls in _structs(inspect.type_info(kind))}
    follow = Draft202012Validator.VALIDATORS["$ref"]

    def follow_if_refused(validator: Any, ref: str, value: Any, schema: Any) -> Iterator[Any]:
        # jsonschema is slow, so it skips each task or node that msgspec accepts.
        try:
            msgspec.convert(value, structs[ref])
        except msgspec.ValidationError:
            yield from follow(validator, ref, value, schema)

    # Like msgspec, take 2.0 for no whole number and `nan` for no number.
    types = Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and value == value,
        }
    )
    extend: Any = validators.extend
    strict = extend(Draft202012Validator, {"$ref": follow_if_refused}, type_checker=types)
    return strict(msgspec.json.schema(kind))


def _structs(info: inspect.Type) -> Iterator[type]:
    match info:
        case inspect.StructType(cls=cls, fields=fields):
            yield cls
            for field in fields:
                yield from _structs(field.type)
        case inspect.UnionType(types=options):
            for option in options:
                yield from _structs(option)
        case (
            inspect.Metadata(type=inner)
            | inspect.ListType(item_type=inner)
            | inspect.DictType(value_type=inner)
        ):
            yield from _structs(inner)


def _explain(error: ValidationError) -> Iterator[Problem]:
    where: Where = tuple(error.absolute_path)
    value: Any = error.instance
    rule: Any = error.validator_value
    schema: Any = error.schema
    match str(error.validator):
        case "anyOf":
            causes = error.context or []
            unfit = [c for c in causes if c.validator == "type" and not c.relative_path]
            if fitting := [cause for cause in causes if cause not in unfit]:
                for cause in fitting:
                    yield from _explain(cause)
            else:
                yield Problem(where, _wrong_type([c.validator_value for c in unfit], value))
        case "additionalProperties":
            known = schema["properties"]
            for key in value:
                if key not in known:
                    hint = suggest(key, known) or f"; the keys here are {', '.join(known)}"
                    yield Problem((*where, key), f"unknown key{hint}")
        case "required":
            for key in rule:
                if key not in value:
                    choices = schema["properties"][key].get("enum")
                    hint = f"; give one of {', '.join(choices)}" if choices else ""
                    yield Problem((*where, key), f"is missing{hint}")
        case "type":
            yield Problem(where, _wrong_type([rule], value))
        case "enum":
            hint = suggest(value, rule) if isinstance(value, str) else ""
            yield Problem(where, f"must be one of {', '.join(rule)}, not {show(value)}{hint}")
        case "pattern":
            if "propertyNames" in error.schema_path:
                where = (*where, value)
            wanted = next(words for start, words in _PATTERNS.items() if rule.startswith(start))
            yield Problem(where, f"must be {wanted}, not {show(value)}")
        case "minLength" | "minProperties":
            yield Problem(where, "must not be empty")
        case "minimum":
            yield Problem(where, f"must be at least {rule}, not {show(value)}")
        case "exclusiveMinimum":
            yield Problem(where, f"must be more than {rule}, not {show(value)}")
        case _:
            yield Problem(where, error.message)


def _wrong_type(types: list[Any], value: object) -> str:
    wanted = " or ".join(_TYPES[name] for name in types if name in _TYPES)
    return f"must be {wanted}, not {show(value)}"


def _salvage(value: Any, info: inspect.Type) -> Any:
    """The value in the shape of its type, unvalidated, with blanks for what does not fit."""
    table = value if isinstance(value, dict) else {}
    match info:
        case inspect.Metadata(type=inner):
            return _salvage(value, inner)
        case inspect.StructType(cls=cls, fields=fields):
            given = [field for field in fields if field.required or field.encode_name in table]
            return cls(**{f.name: _salvage(table.get(f.encode_name), f.type) for f in given})
        case inspect.DictType(value_type=inner):
            return {key: _salvage(item, inner) for key, item in table.items()}
        case inspect.ListType(item_type=inner):
            return [_salvage(item, inner) for item in value] if isinstance(value, list) else []
        case inspect.UnionType(types=options):
            is_number = isinstance(value, int | float) and len(options) > 1 + info.includes_none
            return value if value is None or is_number else _salvage(value, options[0])
        case inspect.StrType() | inspect.LiteralType():
            return value if isinstance(value, str) else ""
    return value if isinstance(value, int | float) else 0

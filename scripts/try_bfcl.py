"""Test the toolkit on the function specs of the Berkeley Function Calling Leaderboard.

    pip download --no-deps bfcl-eval --dest DIRECTORY
    uv run python scripts/try_bfcl.py DIRECTORY/bfcl_eval-*.whl

Each spec is converted to a tool, compared with jsonschema, and serialized in four formats.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from zipfile import ZipFile

from google.genai.types import FunctionDeclaration
from jsonschema import Draft202012Validator, SchemaError

from toolkit import Dispatcher, Tool, ToolCall, ToolSpec
from toolkit.core import PORTABLE_NAME_PATTERN
from toolkit.models.portable import Names
from toolkit.models.provider import FORMATS
from toolkit.models.schemas import convert_schema

TYPES = {"dict": "object", "float": "number", "tuple": "array"}
PROBE_VALUES = [None, True, 1, 1.0, 1.5, "1", [], [1], ["a"], [{}], {}]


def convert_type_names(schema):
    """Return `schema` with the data set's Python type names converted, and `any` removed."""
    schema = dict(schema)
    if (type_name := schema.pop("type", "any")) != "any":
        schema["type"] = TYPES.get(type_name, type_name)
    if isinstance(schema.get("items"), dict):
        schema["items"] = convert_type_names(schema["items"])
    if isinstance(fields := schema.get("properties"), dict):
        schema["properties"] = {
            name: convert_type_names(field) if isinstance(field, dict) else field
            for name, field in fields.items()
        }
    return schema


def select_first_values(value):
    """Select the first allowed value of each field in an answer, omitting those that are ""."""
    if isinstance(value, dict):
        fields = {k: v[0] if isinstance(v, list) and v else v for k, v in value.items()}
        return {name: select_first_values(field) for name, field in fields.items() if field != ""}
    return [*map(select_first_values, value)] if isinstance(value, list) else value


def load_specs(wheel):
    """Map each distinct spec in `wheel`, as JSON text, to its expected calls."""

    def read_rows(pattern):
        for name in wheel.namelist():
            if re.fullmatch(rf"bfcl_eval/data/{pattern}\.json", name) and "sensitivity" not in name:
                yield from map(json.loads, filter(None, wheel.read(name).splitlines()))

    answers = {row["id"]: row["ground_truth"] for row in read_rows(r"possible_answer/\w+")}
    specs = defaultdict(
        list, {json.dumps(row): [] for row in read_rows(r"multi_turn_func_doc/\w+")}
    )
    for row in read_rows(r"BFCL\w+"):
        calls = [call for call in answers.get(row["id"], ()) if isinstance(call, dict)]
        for spec in row.get("function", ()):
            name = spec["name"]
            specs[json.dumps(spec)] += [select_first_values(c[name]) for c in calls if name in c]
    return specs


def generate_arguments(schema, expected_calls):
    yield from [{}, *expected_calls]
    base = expected_calls[0] if expected_calls else {}
    yield {**base, "no_such_field": 1}
    for name in schema.get("properties", ()):
        yield {key: value for key, value in base.items() if key != name}
        yield from ({**base, name: value} for value in PROBE_VALUES)


def check_spec(spec, expected_calls, counts):
    """Yield a message for each check that `spec` fails."""
    try:
        Draft202012Validator.check_schema(spec.parameters)
        is_valid_schema = True
    except SchemaError:
        is_valid_schema = False
    try:
        dispatcher = Dispatcher([Tool.from_schema(spec, lambda **_: None, effect="read")])
    except TypeError as error:
        counts["specs rejected as not valid JSON Schema"] += 1
        yield from [f"rejected a valid schema: {error}"] * is_valid_schema
        return
    yield from ["accepted an invalid schema"] * (not is_valid_schema)
    counts["tools made"] += 1
    reference = Draft202012Validator(spec.parameters)
    converted = ToolSpec(spec.name, spec.description, convert_schema(spec.parameters))
    for arguments in generate_arguments(spec.parameters, expected_calls):
        status = dispatcher.dispatch(ToolCall(spec.name, json.dumps(arguments))).status
        counts[f"calls with the status {status}"] += 1
        if status != ("ok" if reference.is_valid(arguments) else "invalid_arguments"):
            yield f"{status} for {arguments}"
    for api, wire in FORMATS.items():
        if json.dumps(converted.parameters) not in json.dumps(wire.write_spec(converted)):
            yield f"{api} changed the schema"
    FunctionDeclaration.model_validate(FORMATS["gemini"].write_spec(converted))


def main(path):
    with ZipFile(path) as wheel:
        specs = load_specs(wheel)
    counts, failures, tool_names = Counter(specs=len(specs)), [], set()
    for text, expected_calls in specs.items():
        data = json.loads(text)
        spec = ToolSpec(data["name"], data["description"], convert_type_names(data["parameters"]))
        tool_names.add(spec.name)
        failures += [
            f"{spec.name}: {failure}" for failure in check_spec(spec, expected_calls, counts)
        ]
    names = Names(tool_names)  # all at once, the hardest case for collisions
    counts["names"], counts["names mapped"] = (
        len(tool_names),
        sum(names.out(n) != n for n in tool_names),
    )
    for name in tool_names:
        if not PORTABLE_NAME_PATTERN.fullmatch(sent := names.out(name)) or names.back(sent) != name:
            failures.append(f"{name}: sent as {sent}")
    print(*failures[:50], *(f"{n:>8}  {label}" for label, n in counts.items()), sep="\n")
    print(f"{len(failures):>8}  failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)

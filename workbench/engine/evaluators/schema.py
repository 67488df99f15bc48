"""The check of an output against a JSON Schema."""

from typing import Any

import msgspec

from workbench.engine.evaluators.fields import OutputField
from workbench.engine.evaluators.registry import PASSED, Answer, Check, Setup, entry
from workbench.engine.evaluators.runaway import time_limited
from workbench.project.files import checked_size
from workbench.project.yamlfile import Section
from workbench.records.cases import Measurement
from workbench.records.jsontext import Json, preview


class JsonSchema(OutputField, kw_only=True):
    schema: dict[str, Any] | str


@entry("json_schema", JsonSchema)
def json_schema(options: JsonSchema, setup: Setup) -> Check:
    """Passes when the output is valid under draft 2020-12."""
    # Slow to import, and most projects have no schema.
    from jsonschema import Draft202012Validator, SchemaError
    from referencing import Registry

    schema = _read(setup.section) if isinstance(options.schema, str) else options.schema
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        cause = f"the schema is not valid at {error.json_path}: {preview(error.message)}. Correct it."
        raise setup.section.error(cause, "schema") from None
    if reference := _unresolved(schema):
        cause = f'the schema refers to "{preview(reference)}", which is not in it. Put that part under $defs.'
        raise setup.section.error(cause, "schema")
    # An empty registry, so that a `$ref` to an address is never fetched.
    validator = Draft202012Validator(schema, registry=Registry())

    def measure(answer: Answer) -> Measurement:
        for error in validator.iter_errors(options.output_of(answer)):
            return Measurement(False, rationale=f"At {error.json_path}: {preview(error.message)}.")
        return PASSED

    return Check(time_limited(measure, setup.section, "schema"), identity=schema)


def _unresolved(schema: Json) -> str | None:
    """A `$ref` that leads nowhere, and would leave cases unmeasured after their calls were paid for."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = DRAFT202012.create_resource(schema)
    pending = [(root, Registry().resolver_with_root(root))]
    for resource, resolver in pending:
        reference = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
        try:
            # The validator knows the schemas of the standard itself.
            if reference and "://json-schema.org/" not in reference:
                resolver.lookup(reference)
        except Unresolvable:
            return str(reference)
        pending += [(each, resolver.in_subresource(each)) for each in resource.subresources()]
    return None


def _read(section: Section) -> Json:
    path = section.file("schema")
    checked_size(path)
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise section.error(f"{path.name} is not JSON in UTF-8 ({error}). Correct it.", "schema") from None

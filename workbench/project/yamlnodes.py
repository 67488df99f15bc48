"""YAML text as plain JSON values, within limits of depth and size."""

import math
from contextlib import suppress
from dataclasses import dataclass

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, preview, storable

MAX_NESTING = 50
MAX_VALUES = 200_000
"""With every alias written out."""

_TAG = "tag:yaml.org,2002:"


def parse_yaml(content: bytes, source: str) -> tuple[dict[str, Json], MappingNode]:
    """The top mapping, and its node, which knows the lines."""
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = 2 * MAX_NESTING
    try:
        node = yaml.compose(content)
        if not isinstance(node, MappingNode):
            raise UsageError(f"{source}:1: it holds no `key: value` lines. `oloproof init` writes files to start from.")
        return _Reader(yaml, source).value(node, 0), node
    except MaxDepthExceededError:
        raise UsageError(f"{source} is nested more than {MAX_NESTING} levels deep. Flatten it.") from None
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        remedy = "Indent with spaces, close every bracket, and quote text that holds a colon or a backslash."
        if "\N{NO-BREAK SPACE}".encode() in content:
            remedy = "It holds a no-break space, as text copied from a web page may. Type a plain one in its place."
        cause = f"this is not valid YAML ({error.problem or error.context})"
        raise UsageError(f"{source}:{mark.line + 1}: {cause}. {remedy}") from None
    except YAMLError, ValueError, AssertionError:
        raise UsageError(f"{source} is not YAML in UTF-8. Save it as plain UTF-8 text.") from None


@dataclass
class _Reader:
    """Nodes to plain JSON values, within the limits."""

    yaml: YAML
    source: str
    count: int = 0

    def value(self, node: Node, depth: int) -> Json:
        self.count += 1
        if depth > MAX_NESTING:
            raise self._error(node, f"this is nested more than {MAX_NESTING} levels deep. Flatten it.")
        if self.count > MAX_VALUES:
            raise self._error(node, f"its aliases expand to more than {MAX_VALUES:,} values. Use fewer of them.")
        tag = str(node.tag).removeprefix(_TAG)
        if isinstance(node, MappingNode) and tag == "map":
            return self._mapping(node, depth)
        if isinstance(node, SequenceNode) and tag == "seq":
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node, ScalarNode) and tag in ("str", "timestamp", "value"):
            return storable(node.value)
        if isinstance(node, ScalarNode) and tag in ("null", "bool", "int", "float"):
            with suppress(ValueError, KeyError, IndexError):
                value = self.yaml.constructor.construct_object(node)
                if not isinstance(value, float) or math.isfinite(value):
                    return value
            raise self._error(node, f"{preview(node.value)} is not a finite number. Write one, or quote it as text.")
        raise self._error(node, f"the tag {tag} is not supported. Write a plain value, or quote this one.")

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Json]:
        merged: dict[str, Json] = {}
        values: dict[str, Json] = {}
        for key, item in node.value:
            value = self.value(item, depth + 1)
            if not isinstance(key, ScalarNode):
                raise self._error(key, "a key must be a name. Quote text that starts with a brace or bracket.")
            if key.value in values:
                raise self._error(key, f'"{key.value}" is given twice. Keep one.')
            if key.tag != f"{_TAG}merge":
                values[storable(key.value)] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self._error(key, "`<<` merges mappings only. Point it at one.")
                merged = base | merged
        return merged | values

    def _error(self, node: Node, message: str) -> UsageError:
        return UsageError(f"{self.source}:{node.start_mark.line + 1}: {message}")

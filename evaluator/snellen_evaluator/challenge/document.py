"""YAML as an organiser means it."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import yaml

from snellen_evaluator.errors import InputError

MAX_BYTES, MAX_VALUES = 1 << 20, 200_000
# The scale and the formula are each one statement, which a challenge makes whole or not at all.
_WHOLE = ("labels", "ranking", "truth")


class _Loader(yaml.SafeLoader):
    """Scalars stay text until their key gives them a type: YAML reads 007 as 7, and No as false."""

    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        # PostgreSQL stores none.
        if "\0" in (text := str(super().construct_scalar(node))):
            raise yaml.MarkedYAMLError(None, None, "text cannot hold a NUL", node.start_mark)
        return text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is there twice", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, *, name: str = "") -> dict[str, Any]:
    name = name or path.name
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES >> 20} MB.")
    return parse_yaml(path.read_bytes(), name)


def parse_yaml(data: bytes, name: str) -> dict[str, Any]:
    try:
        loader = _Loader(data)
        root = loader.get_single_node()
        if root and _size(root, {}) > MAX_VALUES:
            raise InputError(f"{name} expands to more than {MAX_VALUES:,} values.")
        document = root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{line}: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        line = f", line {data[: error.position].count(10) + 1}"
        raise InputError(f"{name}{line}: this is not Unicode text. Save it as UTF-8.") from None
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError):
        raise InputError(f"{name} is not YAML that can be read.") from None
    if not isinstance(document, dict):
        raise InputError(f"{name} must be a list of keys, such as `slug: my-challenge`.")
    return document


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    """How many values there are once aliases are followed."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        pairs = isinstance(node, yaml.MappingNode)
        children = [part for pair in node.value for part in pair] if pairs else node.value
        known[id(node)] = 1 + sum(_size(child, known) for child in children)
    return known[id(node)]


def merged(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """`own` laid over `base`, where an empty key removes a whole task, dataset or phase."""
    result = dict(base)
    for key, value in own.items():
        below = base.get(key)
        if isinstance(value, Mapping) and isinstance(below, Mapping) and key not in _WHOLE:
            result[key] = merged(below, value)
        elif value is None and isinstance(below, Mapping):
            del result[key]
        else:
            result[key] = value
    return result

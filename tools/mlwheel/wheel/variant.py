"""A wheel's variant.json and an index's variants.json, which have one format (PEP 825)."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mlwheel.base.errors import InputError

FILE_NAME = "variant.json"
LABEL = re.compile(r"[0-9a-z_.]+")
NULL = "null"
# PEP 850 adds the providers, without which an installer cannot tell what a machine has.
_SCHEMA = "https://variants-schema.wheelnext.dev/peps/850/v0.2.0.json"
_NAME = re.compile(r"[0-9a-z_]+")

Properties = Mapping[str, Mapping[str, list[str]]]
"""The values of each feature in each namespace. A machine must have one value of every feature."""


@dataclass(frozen=True)
class Variants:
    namespaces: list[str]
    """The most important first."""
    providers: Mapping[str, object]
    by_label: Mapping[str, Properties]
    schema: str = _SCHEMA

    @classmethod
    def parse(cls, content: bytes) -> "Variants":
        try:
            document = json.loads(content)
            return cls(
                [_checked(name, _NAME) for name in document["default-priorities"]["namespace"]],
                dict(document.get("providers", {})),
                {_checked(k, LABEL): _properties(v) for k, v in document["variants"].items()},
                document["$schema"],
            )
        except KeyError as error:
            raise InputError(f"it has no key {error}") from None
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"it is not the JSON of PEP 825 ({error})") from None

    def dump(self) -> bytes:
        document = {
            "$schema": self.schema,
            "default-priorities": {"namespace": self.namespaces},
            **({"providers": self.providers} if self.providers else {}),
            "variants": {label: _properties(one) for label, one in self.by_label.items()},
        }
        return (json.dumps(document, indent=2, sort_keys=True) + "\n").encode()

    def merged_with(self, other: "Variants") -> "Variants":
        """For the wheels of one release, in any order."""
        shorter, longer = sorted([self.namespaces, other.namespaces], key=len)
        if longer[: len(shorter)] != shorter:
            raise InputError(f"one orders its namespaces as {shorter}, and another as {longer}")
        if self.schema != other.schema:
            raise InputError(f"one has the schema {self.schema}, and another {other.schema}")
        providers = _union(self.providers, other.providers, "providers for the namespace")
        by_label = _union(self.by_label, other.by_label, "properties for the label")
        return Variants(longer, providers, by_label, self.schema)


def _checked(text: str, form: re.Pattern[str]) -> str:
    if not form.fullmatch(text):
        raise ValueError(f"{text!r} does not match {form.pattern}")
    return text


def _properties(stated: Properties) -> Properties:
    return {
        _checked(namespace, _NAME): {
            _checked(feature, _NAME): _values(values) for feature, values in features.items()
        }
        for namespace, features in stated.items()
    }


def _values(values: object) -> list[str]:
    if not isinstance(values, list):
        raise TypeError(f"{values!r} is not a list")
    return sorted({_checked(value, LABEL) for value in values})


def _union(one: Mapping[str, Any], other: Mapping[str, Any], what: str) -> dict[str, Any]:
    for key in sorted(one.keys() & other.keys()):
        if one[key] != other[key]:
            raise InputError(f"they have different {what} {key}")
    return {**one, **other}

"""Dataclasses to the types that JSON has, and back."""

import math
from collections.abc import Mapping
from dataclasses import Field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

T = TypeVar("T")


def key_of(field: Field) -> str:
    """A field's name in files, which `metadata={"key": ...}` can set apart from its own."""
    return field.metadata.get("key", field.name)


def to_plain(value: Any) -> Any:
    """Dataclasses become dicts, numpy's values Python's, and NaN and the infinities None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {key_of(field): to_plain(getattr(value, field.name)) for field in fields(value)}
    return value


def from_plain(kind: type[T], value: Mapping[str, Any]) -> T:
    """The inverse of `to_plain`, for a dataclass. A field that is left out takes its default."""
    return _restore(kind, value)


def _restore(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        return _restore(next(each for each in arguments if each is not NoneType), value)
    if origin is list:
        return [_restore(arguments[0], item) for item in value]
    if origin is dict:
        return {key: _restore(arguments[1], item) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        given = (field for field in fields(kind) if key_of(field) in value)
        return kind(**{field.name: _restore(field.type, value[key_of(field)]) for field in given})
    return value

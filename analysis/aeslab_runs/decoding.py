"""Turns parsed JSON into the schema's dataclasses, checking each value's type."""

import dataclasses
import functools
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

_hints = functools.cache(get_type_hints)


def decode(kind: type[T], value: object) -> T:
    """Raise ValueError naming the first field that is missing or of the wrong type."""
    return cast(T, _decode(kind, value, "the file"))


def _decode(kind: Any, value: object, where: str) -> Any:
    if kind is Any:
        return value
    if dataclasses.is_dataclass(kind):
        return _decode_fields(kind, _expect(dict, value, where))
    if get_origin(kind) is list:
        return [_decode(get_args(kind)[0], item, where) for item in _expect(list, value, where)]
    if get_origin(kind) is dict:
        items = _expect(dict, value, where).items()
        return {key: _decode(get_args(kind)[1], item, f"'{key}'") for key, item in items}
    if kind is float and type(value) is int:
        return float(value)
    return _expect(kind, value, where)


def _decode_fields(kind: Any, values: dict[str, object]) -> Any:
    """Unknown fields are ignored, so that a later release may add some."""
    decoded = {}
    for field in dataclasses.fields(kind):
        if field.name in values:
            hint = _hints(kind)[field.name]
            decoded[field.name] = _decode(hint, values[field.name], f"'{field.name}'")
        elif field.default is field.default_factory is dataclasses.MISSING:
            raise ValueError(f"'{field.name}' is missing")
    return kind(**decoded)


def _expect(kind: type[T], value: object, where: str) -> T:
    if type(value) is not kind:
        raise ValueError(f"{where} holds {type(value).__name__} where {kind.__name__} belongs")
    return value

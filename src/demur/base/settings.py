"""Settings are frozen dataclasses, checked against their own annotations.

Python keywords, command-line options and `params.yaml` all pass through here, so a setting has one
default, one range and one error message. Modules of settings import nothing heavy, because the
command line reads their defaults for its help.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Self, Union, get_args, get_origin

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.base.records import key_of


class Range(NamedTuple):
    description: str
    holds: Callable[[Any], object]


Count = Annotated[int, Range("a whole number from 1", lambda n: n >= 1)]
CountFromTwo = Annotated[int, Range("a whole number from 2", lambda n: n >= 2)]
Seed = Annotated[int, Range("a whole number from 0", lambda n: n >= 0)]
Share = Annotated[float, Range("a number from 0 to 1", lambda x: 0 <= x <= 1)]
OpenShare = Annotated[float, Range("a number above 0 and below 1", lambda x: 0 < x < 1)]
File = Annotated[str, Range("the path of a file", bool)]
_DESCRIPTIONS = {str: "text (put a number in quotes)", bool: "true or false", list: "a list"}


@dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = checked(key_of(field), getattr(self, field.name), field.type)
            object.__setattr__(self, field.name, value)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From the names that users type. Any setting may be left out."""
        names = {key_of(field): field.name for field in fields(cls)}
        if unknown := [key for key in given if key not in names]:
            raise InputError(f"{unknown[0]} is not a setting; the settings are {', '.join(names)}.")
        return cls(**{names[key]: value for key, value in given.items()})


def checked(name: str, value: Any, kind: Any) -> Any:
    """The value in plain types if it fits the annotation `kind`, else an error that names it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if value is None and NoneType in arguments:
            return None
        mappings = [each for each in arguments if get_origin(each) is dict]
        chosen = mappings if mappings and isinstance(value, Mapping) else arguments
        return checked(name, value, chosen[0])
    if origin is dict:
        return {key: checked(name, item, arguments[1]) for key, item in value.items()}
    if origin is list and isinstance(value, list | tuple):
        return [checked(name, item, arguments[0]) for item in value]
    if origin is None and issubclass(kind, Settings):
        return _section(name, value, kind)
    if origin is Annotated:
        base, (description, holds) = arguments
        value = str(value) if base is str else value  # such as a `torch.device` or a `Path`
        allowed = int | float if base is float else base
        fits = isinstance(value, allowed) and not isinstance(value, bool) and holds(value)
    elif origin is Literal:
        description, fits = f"one of {', '.join(arguments)}", value in arguments
    else:
        description, fits = _DESCRIPTIONS[origin or kind], isinstance(value, origin or kind)
    if not fits:
        raise InputError(f"{name} must be {description}, not {value!r}.")
    return value


def by_task(
    name: str, value: float | Mapping[str, float] | None, tasks: Sequence[str]
) -> list[float | None]:
    """A setting that is given for all tasks, or for some by name, as one value a task."""
    if not isinstance(value, Mapping):
        return [value] * len(tasks)
    if unknown := [key for key in value if not find_name(str(key), tasks)]:
        raise InputError(f"{name} names '{unknown[0]}', but the tasks are {', '.join(tasks)}.")
    named = {find_name(str(key), tasks): each for key, each in value.items()}
    return [named.get(task) for task in tasks]


def _section(name: str, value: Any, kind: type[Settings]) -> Settings:
    if isinstance(value, kind):
        return value
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must hold settings, one a line, not {value!r}.")
    try:
        return kind.of(value or {})
    except InputError as error:
        raise InputError(f"{name}.{error}") from None

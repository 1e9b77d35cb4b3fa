"""Checks of settings, whose errors name the setting."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from demur.base.errors import InputError


def check_whole(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")


def check_share(name: str, value: Any, by_task: bool = False) -> None:
    for share in value.values() if by_task and isinstance(value, Mapping) else [value]:
        if not isinstance(share, Real) or not 0 < float(share) < 1:
            raise InputError(f"{name} must be a number between 0 and 1, not {share!r}.")


def by_task(
    name: str, value: float | Mapping[str, float] | None, tasks: Sequence[str]
) -> list[float | None]:
    if not isinstance(value, Mapping):
        return [value] * len(tasks)
    if unknown := [task for task in value if task not in tasks]:
        raise InputError(f"{name} names '{unknown[0]}', but the tasks are {', '.join(tasks)}.")
    return [value.get(task) for task in tasks]

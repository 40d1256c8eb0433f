"""The fields of an adaptation's settings, each of which is also a flag."""

from dataclasses import field, fields
from typing import Any, get_args

from dynfact.errors import DynfactError


class _Default:
    """Marks a default, so that it can be told from the same value when the user gives it."""


class _DefaultInt(_Default, int):
    pass


class _DefaultFloat(_Default, float):
    pass


class _DefaultStr(_Default, str):
    pass


def flag(default: int | float | str, help: str, gives_way: bool = False) -> Any:
    """If the default `gives_way` to a model's own value, `is_given` tells whether the user chose the field."""
    marked = {int: _DefaultInt, float: _DefaultFloat, str: _DefaultStr}[type(default)]
    return field(default=marked(default) if gives_way else default, metadata={"help": help, "type": type(default)})


def is_given(value: object) -> bool:
    return not isinstance(value, _Default)


def check_fields(settings: Any, prefix: str, rules: dict[str, tuple[bool, str]]) -> None:
    """`rules` says for some fields whether they are right, and what would be. Choices are checked by their types."""
    for setting in fields(settings):
        if choices := get_args(setting.type):
            rules = rules | {setting.name: (getattr(settings, setting.name) in choices, " or ".join(choices))}
    for name, (holds, rule) in rules.items():
        if not holds:
            raise DynfactError(f"--{prefix}-{name.replace('_', '-')} must be {rule}, not {getattr(settings, name)}")

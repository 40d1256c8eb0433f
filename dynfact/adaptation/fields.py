"""The fields of an adaptation's settings, each of which is also a flag."""

from dataclasses import Field, field, fields
from typing import Any, Literal, get_args, get_origin

from dynfact.errors import DynfactError


def flag(default: int | float | str, help: str) -> Any:
    return field(default=default, metadata={"help": help, "default": default})


def optional_flag(default: int | float | str, help: str) -> Any:
    """The field is None unless it is given. A model's own value then holds, or failing that the `default`."""
    return field(default=None, metadata={"help": help, "default": default})


def choices_of(setting: Field) -> tuple[str, ...]:
    """Return the values of a field whose type is a `Literal`, or a `Literal` or None. Other fields have none."""
    return next((get_args(kind) for kind in (setting.type, *get_args(setting.type)) if get_origin(kind) is Literal), ())


def all_values(settings: Any) -> dict[str, Any]:
    """Return a record's fields by name. An optional flag that was not given has its default."""
    values = {setting: getattr(settings, setting.name) for setting in fields(settings)}
    return {own.name: own.metadata.get("default") if value is None else value for own, value in values.items()}


def changed_values(settings: Any) -> dict[str, Any]:
    """Return the fields that depart from the record's defaults. Any optional flag that was given does."""
    values = {setting: getattr(settings, setting.name) for setting in fields(settings)}
    return {own.name: value for own, value in values.items() if value != own.default}


def check_fields(settings: Any, prefix: str, rules: dict[str, tuple[bool, str]]) -> None:
    """`rules` says for some fields whether they are right, and what would be. Choices are checked by their types."""
    values = all_values(settings)
    for setting in fields(settings):
        if choices := choices_of(setting):
            rules = rules | {setting.name: (values[setting.name] in choices, " or ".join(choices))}
    for name, (holds, rule) in rules.items():
        if not holds:
            raise DynfactError(f"--{prefix}-{name.replace('_', '-')} must be {rule}, not {values[name]}")

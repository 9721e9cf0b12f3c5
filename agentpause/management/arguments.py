"""The arguments that several commands take, so that each reads and is checked the same everywhere."""

import uuid
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, _SubParsersAction
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from rest_framework.fields import Field

from approvals import masking
from approvals.commands import fields
from approvals.commands.base import Command
from approvals.configfile import durations
from audit import jsontext


def add_subcommands(parser: ArgumentParser, dest: str) -> "_SubParsersAction[Any]":
    """With no metavar, so that whoever leaves the subcommand out is shown them all."""
    return parser.add_subparsers(dest=dest, title="commands", required=True)


def add_subcommand(choices: "_SubParsersAction[Any]", name: str, does: str) -> ArgumentParser:
    description = f"{does[0].upper()}{does[1:]}."
    parser: ArgumentParser = choices.add_parser(name, help=does, description=description, allow_abbrev=False)
    return parser


def add_reason(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("--reason", metavar="TEXT", type=_remark, required=required, help="why, for the journal")


def _remark(text: str) -> str:
    return masking.text(non_blank(text))


def reason_of(options: dict[str, Any]) -> str:
    return options["reason"] or "From the command line"


def add_json(parser: ArgumentParser, shape: str) -> None:
    parser.add_argument("--json", action="store_true", help=f"print {shape}, as the REST API gives it")


def non_blank(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("it must not be blank")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ArgumentTypeError("it is not UTF-8") from None
    return text.strip()


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise ArgumentTypeError(f"it must be a whole number from {least} to {most}")
        return int(text)

    return number


def duration(text: str) -> timedelta:
    try:
        return timedelta(seconds=durations.seconds(text))
    except ValueError as error:
        raise ArgumentTypeError(error) from None


def json_value(text: str) -> Any:
    """JSON, or @FILE as for curl."""
    try:
        return jsontext.parse(Path(text[1:]).read_text("utf-8-sig") if text.startswith("@") else non_blank(text))
    except OSError as error:
        raise ArgumentTypeError(f"cannot read {text[1:]}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ArgumentTypeError(f"{text[1:]} is not UTF-8") from None
    except jsontext.MalformedJson as error:
        raise ArgumentTypeError(f"it is not valid JSON. {error}") from None


def add_fields(parser: ArgumentParser, command: type[Command], *, but: tuple[str, ...] = ()) -> None:
    """A flag for each of the command's fields. `fields_given` reads them back."""
    for name, field in command().fields.items():
        if name == "reason":
            add_reason(parser)
        elif name not in but:
            label = field.label if field.label != name.replace("_", " ").capitalize() else ""
            about = ". ".join(str(part) for part in (label, field.help_text) if part).replace("%", "%%")
            options: dict[str, Any] = {
                "help": about or f"the new {name}",
                "default": SUPPRESS,
                "required": field.required,
            }
            parser.add_argument(f"--{name.replace('_', '-')}", dest=f"field_{name}", **options | _flag_for(field))


def fields_given(command: type[Command], options: dict[str, Any]) -> dict[str, Any]:
    """The fields as the API would be sent them. A request key that was left out is made up."""
    keys = [name for name, field in command().fields.items() if isinstance(field, fields.RequestKey)]
    given = {name.removeprefix("field_"): value for name, value in options.items() if name.startswith("field_")}
    return {**dict.fromkeys(keys, f"command:{uuid.uuid4().hex}"), **given, "reason": options["reason"]}


def _flag_for(field: Field[Any, Any, Any, Any]) -> dict[str, Any]:
    match field:
        case fields.Flag():
            return {"action": "store_true"}
        case fields.RequestKey():
            return {"metavar": "KEY", "required": False}
        case fields.Seconds():
            return {"metavar": "DURATION", "type": lambda text: int(duration(text).total_seconds())}
        case fields.Integer():
            return {"metavar": "N", "type": whole_number(0, fields.MAX_SEQ)}
        case fields.Choice():
            return {"choices": list(field.choices)}
        case fields.Text():
            return {"metavar": "TEXT", "type": non_blank}
    return {"metavar": "JSON", "type": json_value}

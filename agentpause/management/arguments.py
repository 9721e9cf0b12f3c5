"""The arguments that several commands take, so that each reads and is checked the same everywhere."""

from argparse import ArgumentParser, ArgumentTypeError, _SubParsersAction
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.serializers import as_serializer_error

from approvals import masking
from approvals.api.fields import Strict
from approvals.configfile import durations
from approvals.contract.refusals import Invalid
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


def as_request(shape: type[Strict], **fields: Any) -> Any:
    """Checked as the REST API checks that body. Each field must have a flag of its name."""
    try:
        return shape().run_validation(fields)
    except ValidationError as error:
        field, problems = next(iter(as_serializer_error(error).items()))
        raise Invalid(f"--{field}", " ".join(map(str, problems))) from None

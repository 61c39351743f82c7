"""What the steps share: errors without a traceback, and whole files."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from svmstruct_py.core.errors import Error
from svmstruct_py.data_formats.io.output import write_file


def start(command: click.Command) -> None:
    logging.basicConfig(format="Warning: %(message)s")
    try:
        command()
    except (Error, OSError) as error:
        raise SystemExit(f"Error: {error}") from None


def write_lines(path: str, lines: Iterable[str]) -> None:
    write_file(path, (f"{line}\n".encode() for line in lines))


def write_report(beside: str, **fields: Any) -> None:
    write_lines(str(Path(beside).with_suffix(".report")), [json.dumps(fields)])

"""Terminal output and error reporting for the commands."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from toolcourse.errors import CommandError
lazy from toolkit.course.record import RecordError
lazy from toolkit.course.registry import ChecksFileError


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines` with control characters replaced, because they contain students' text."""
    for line in lines:
        typer.echo("".join(c if c.isprintable() or c == "\n" else " " for c in line))


@contextmanager
def report_errors() -> Iterator[None]:
    """Report a user-correctable exception as one message on stderr, with exit status 1."""
    try:
        yield
    except (CommandError, ChecksFileError, RecordError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            typer.echo(f"Cannot use {error.filename}: {error.strerror}.", err=True)
        else:
            typer.echo(error, err=True)
        raise typer.Exit(1) from error

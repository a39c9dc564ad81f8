"""`toolcourse model`."""

from typing import Annotated

import typer

from toolcourse.cli.output import report_errors

app = typer.Typer()


@app.command("model")
@report_errors()
def serve_local_model(
    size: Annotated[str, typer.Option(help="Model size: 3b, 1.7b or 360m.")] = "1.7b",
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: 8642.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="Default: CPU count.")] = None,
) -> None:
    """Download a small language model and serve it on 127.0.0.1."""
    from toolcourse.errors import CommandError
    from toolcourse.local_model import server
    from toolkit import ModelError
    from toolkit.models.local import PORT

    try:
        server.serve_model(size.lower(), port or PORT, threads, typer.echo)
    except ModelError as error:
        raise CommandError(str(error)) from None

"""Atomic file writes: an interruption leaves either the old content or the new."""

import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

TEMPORARY_PREFIX = ".toolcourse-partial-"


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write `content`, or its chunks, to a temporary file and rename it to `path`.

    Raise OSError on failure.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(TEMPORARY_PREFIX + uuid4().hex)
    try:
        with temporary_path.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        # Report `path`, not the temporary file.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary_path.unlink(missing_ok=True)

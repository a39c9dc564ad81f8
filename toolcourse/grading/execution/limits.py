"""The resource limits of a submitted notebook."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MB = 2**20
_MIN_FILE_SIZE = 32 * 1024  # Charged for every file, which bounds the number of empty ones.


@dataclass(frozen=True)
class Limits:
    """A step is one top-level statement, or one check. A step that exceeds a limit fails.

    The CPU limits of a check are those of `toolkit.course.timeout`, as in a notebook.
    """

    step_seconds: float = 5  # CPU time of a statement, so machine load does not affect marks.
    wait_seconds: float = 60  # Wall time of a statement. One call in a check has half of it.
    memory: int = 512 * MB
    threads: int = 100
    disk: int = 64 * MB
    # A notebook that exceeds one of these gets the status `needs_review`.
    stopped_steps: int = 20
    notebook_seconds: float = 120
    notebook_wall_seconds: float = 1800

    def find_violation(
        self, memory: int, thread_count: int, scratch_directory: Path, factor: int = 1
    ) -> str:
        """Describe the first limit that is exceeded by a factor of `factor`, or return ""."""
        if memory > factor * self.memory:
            return f"used more than {self.memory // MB} MB of memory"
        if thread_count > factor * self.threads:
            return f"started more than {self.threads} threads"
        if _exceeds_size(scratch_directory, factor * self.disk):
            return f"wrote more than {self.disk // MB} MB of files"
        return ""


def _exceeds_size(directory: Path, max_bytes: int) -> bool:
    pending, size = [str(directory)], 0
    while pending:
        # A running notebook may remove a file between `scandir` and `stat`.
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                size += max(entry.stat(follow_symlinks=False).st_size, _MIN_FILE_SIZE)
                if size > max_bytes:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return False

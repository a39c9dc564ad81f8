"""The workspaces that this user has opened with `toolcourse start`.

The list is stored per user and outside every workspace, so a downloaded directory cannot add
itself to it.
"""

import hashlib
import os
from pathlib import Path

from platformdirs import user_state_path


def trust_workspace(workspace: Path) -> None:
    """Record that the code in `workspace` is the user's own. Raise OSError if that fails."""
    marker = _get_marker_path(workspace)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.write_bytes(os.fsencode(workspace.resolve()))


def is_trusted_workspace(workspace: Path | None) -> bool:
    """Return whether `trust_workspace` was called for exactly this directory."""
    return workspace is not None and _get_marker_path(workspace).is_file()


def _get_marker_path(workspace: Path) -> Path:
    state_directory = os.environ.get("TOOLCOURSE_STATE_DIR") or user_state_path("toolcourse")
    digest = hashlib.sha256(os.fsencode(workspace.resolve())).hexdigest()
    return Path(state_directory, "trusted-workspaces", digest)

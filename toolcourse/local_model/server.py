"""Locate or install llama-server, download the weights, and serve them."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path

from toolcourse.local_model import MODELS
from toolkit import ModelError
from toolkit.models.local import HOST, PORT

MISSING_EXTRA_MESSAGE = (
    "The local model requires the extra `local`. In a checkout, run `uv sync --extra local` or "
    '`pip install -e ".[local]"`, and then this command again.'
)
MISSING_SERVER_MESSAGE = (
    "The local model needs llama.cpp's `llama-server`. Put it on your PATH, or install micromamba, "
    "mamba or conda, with which this command fetches it from conda-forge."
)


def serve_model(size: str, port: int, threads: int | None, log: Callable[[str], None]) -> None:
    """Install missing components and serve the model `size` until interrupted.

    Raise ModelError if installation fails or llama-server exits with an error.
    """
    if size not in MODELS:
        raise ModelError(f"--size must be {' or '.join(MODELS)}, got {size!r}.")
    repository_id, template_path = MODELS[size]
    cache_directory = get_cache_directory()
    program = find_server(cache_directory, log)
    weights_path = fetch_weights(repository_id, cache_directory, log)
    setting = "local" if port == PORT else f"chat:{size}@http://{HOST}:{port}/v1"
    log(f"Starting {repository_id}. Leave this running; Ctrl+C stops it. In a notebook, run:")
    log(f"  %env TOOLCOURSE_MODEL={setting}")
    # SIGTERM must terminate the child process too, as SIGINT does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    command = build_command(program, weights_path, template_path, port, threads)
    with subprocess.Popen(command) as server:
        try:
            if server.wait():
                raise ModelError(
                    f"llama-server exited with the error above. If port {port} is in use, "
                    "choose another with --port."
                )
        except KeyboardInterrupt:
            log("Stopped.")
        finally:
            server.terminate()


def build_command(
    program: str, weights_path: Path, template_path: Path, port: int, threads: int | None
) -> list[str]:
    """Return the llama-server command line that serves `weights_path` on loopback."""
    options = {
        "--model": weights_path,
        "--alias": weights_path.stem,
        "--host": HOST,
        "--port": port,
        "--chat-template-file": template_path,
        "--ctx-size": 4096,
        "--parallel": 1,  # one slot, so that each request reuses the cached prompt prefix
        "--cache-ram": 0,
        "--flash-attn": "off",
        "--threads": threads or -1,
        "--temp": 0,
        "--log-verbosity": 2,
    }
    flags = ["--jinja", "--offline", "--no-webui", "--no-slots"]
    return [program, *flags, *(str(argument) for pair in options.items() for argument in pair)]


def get_cache_directory() -> Path:
    """Return the user's cache directory for toolcourse, creating it if needed."""
    try:
        from platformdirs import user_cache_path
    except ImportError:
        raise ModelError(MISSING_EXTRA_MESSAGE) from None
    return user_cache_path("toolcourse", appauthor=False, ensure_exists=True)


def find_server(cache_directory: Path, log: Callable[[str], None]) -> str:
    """Return the path of llama-server, installing it from conda-forge if it is not on PATH."""
    prefix = cache_directory / "llama.cpp"
    search_path = os.pathsep.join(
        map(str, [*os.get_exec_path(), prefix / "bin", prefix / "Library/bin"])
    )
    if not shutil.which("llama-server", path=search_path):
        conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if conda is None:
            raise ModelError(MISSING_SERVER_MESSAGE)
        log(f"Installing llama.cpp from conda-forge in {prefix}")
        channel = ["--override-channels", "--channel", "conda-forge"]
        create = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix), *channel]
        subprocess.run([*create, "llama.cpp=*=cpu*"], check=False)
    if program := shutil.which("llama-server", path=search_path):
        return program
    raise ModelError("Installing llama.cpp failed. Put its `llama-server` on your PATH yourself.")


def fetch_weights(name: str, cache_directory: Path, log: Callable[[str], None]) -> Path:
    """Return the path of the GGUF file for model `name`, downloading it if it is not cached."""
    target = cache_directory / f"{name.partition('/')[2]}-Q8_0.gguf"
    if target.exists():
        return target
    try:
        from huggingface_hub import snapshot_download

        from toolcourse.local_model.convert import SOURCE_PATTERNS, convert_to_gguf
    except ImportError:
        raise ModelError(MISSING_EXTRA_MESSAGE) from None
    log(f"Downloading {name} from Hugging Face")
    try:
        source_directory = Path(snapshot_download(name, allow_patterns=SOURCE_PATTERNS))
    except Exception as error:
        raise ModelError(
            f"Could not download {name}: {error}\nCheck the connection and run this again."
        ) from None
    log(f"Converting it to {target}")
    convert_to_gguf(source_directory, target)
    return target

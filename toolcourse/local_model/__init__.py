"""Download a small language model, convert it to GGUF, and serve it locally with llama.cpp."""

from pathlib import Path
from typing import NamedTuple


class LocalModel(NamedTuple):
    """A model's Hugging Face repository ID, and the chat template that it is served with."""

    repository_id: str
    template_path: Path


_DIRECTORY = Path(__file__).parent
MODELS = frozendict(
    {
        "3b": LocalModel("HuggingFaceTB/SmolLM3-3B", _DIRECTORY / "smollm3.jinja"),
        "1.7b": LocalModel("HuggingFaceTB/SmolLM2-1.7B-Instruct", _DIRECTORY / "smollm2.jinja"),
        "360m": LocalModel("HuggingFaceTB/SmolLM2-360M-Instruct", _DIRECTORY / "smollm2.jinja"),
    }
)

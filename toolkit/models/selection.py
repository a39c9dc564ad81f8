"""Select a lesson's model from the environment variable TOOLCOURSE_MODEL."""

import os
import re

from toolkit import Model, ModelError
from toolkit.models import local
from toolkit.models.provider import FORMATS, ProviderModel

MODEL_VARIABLE = "TOOLCOURSE_MODEL"
_SETTING_PATTERN = re.compile(
    r"(?P<api>\w+)\s*:\s*(?P<model>\S+?)\s*(?:@\s*(?P<url>https?://\S+))?", re.I
)


def chosen_model(default: Model) -> Model:
    """Return the model that TOOLCOURSE_MODEL names, or `default` if it is empty or `off`.

    Raise ModelError if the value is malformed or the API key is missing.
    """
    setting = os.environ.get(MODEL_VARIABLE, "").strip().strip("\"'")  # %env keeps quotes
    if setting.lower() in ("", "off") or "NBGRADER_EXECUTION" in os.environ:
        return default
    model = _create_model(setting)
    print(f"{MODEL_VARIABLE} is set: this is {model!r}, so results may differ from the text.")
    return model


def _create_model(setting: str) -> ProviderModel:
    """Return the model for a `setting` of the form `local`, `API:MODEL` or `API:MODEL@URL`."""
    if setting.lower() == "local":
        return ProviderModel("chat", "local", base_url=f"{local.URL}/v1", max_tokens=512)
    match = _SETTING_PATTERN.fullmatch(setting)
    # A malformed URL parsed as part of the model name would send the request to the provider.
    if not match or match["api"].lower() not in FORMATS or re.search("@|://", match["model"]):
        # The value is not echoed, since it may contain an API key.
        raise ModelError(
            f"{MODEL_VARIABLE} must be off, local, API:MODEL or API:MODEL@URL. API is one of "
            f"{', '.join(FORMATS)}, and URL starts with http:// or https://."
        )
    key = os.environ.get("TOOLCOURSE_API_KEY") if match["url"] else None
    return ProviderModel(match["api"].lower(), match["model"], base_url=match["url"], api_key=key)

"""Resolve the base URL of a model server, and the only API key that may be sent to it."""

import os
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import SecretStr

from toolkit import ModelError


@dataclass(frozen=True)
class Service:
    """A provider's official URL, and the environment variables that its SDK reads."""

    url: str
    key_variables: tuple[str, ...]
    url_variable: str


_OPENAI = Service("https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
SERVICES = {
    "chat": _OPENAI,
    "responses": _OPENAI,
    "anthropic": Service("https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL"),
    "gemini": Service(
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
    ),
}


@dataclass(frozen=True)
class Endpoint:
    """A validated base URL with its API key."""

    url: str
    key: SecretStr
    key_source: str  # the variable or parameter to name in an authentication error
    is_official: bool


def resolve_endpoint(api: str, base_url: str | None, api_key: str | None) -> Endpoint:
    """Return the endpoint for `api`. A provider's key variable is read only for its official URL.

    Raise ModelError if the URL or key is invalid or missing, or the key would be sent unencrypted.
    """
    service = SERVICES[api]
    url = _validate_url(service.url if base_url is None else base_url)
    key, source = (api_key or "").strip(), "api_key= or TOOLCOURSE_API_KEY"
    if url == service.url and not key:
        if os.environ.get(service.url_variable, "").rstrip("/") not in ("", service.url):
            raise ModelError(
                f"{service.url_variable} is set, so your key may be for that server. To use it, "
                f"set TOOLCOURSE_MODEL={api}:MODEL@URL and put its key in TOOLCOURSE_API_KEY. "
                f"To use {service.url}, unset {service.url_variable}."
            )
        source = next(filter(os.environ.get, service.key_variables), service.key_variables[-1])
        if not (key := os.environ.get(source, "").strip()):
            raise ModelError(
                f"No API key is set for {url}. Set {source} before you start Jupyter, or run "
                f'os.environ["{source}"] = getpass.getpass(). Never type a key into a cell.'
            )
    if not (key.isascii() and key.isprintable()) or set(key) & set(" \"'\\"):
        raise ModelError(
            f"The API key in {source} has a space, quote or non-ASCII character. Copy it again."
        )
    if key and url.startswith("http:") and not is_loopback(url):
        raise ModelError(f"The API key would be sent to {url} unencrypted. Use https://.")
    return Endpoint(url, SecretStr(key), source, url == service.url)


def _validate_url(url: str) -> str:
    """Return `url` without a trailing slash, or raise ModelError."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.port != 0 and not ("@" in parts.netloc or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and parts.hostname and is_valid:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    # The URL is not echoed, since it may contain a credential.
    raise ModelError(
        "base_url must be a URL like http://127.0.0.1:11434/v1, with no password or query string."
    )


def is_loopback(url: str) -> bool:
    """Return whether the host of `url` is localhost or a loopback address."""
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

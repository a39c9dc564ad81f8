"""Validation and hashing of the static bearer tokens that both servers accept."""

import re
from hashlib import sha256


def validate_token(token: object) -> str:
    """Return `token`. Raise ValueError, without its value, if an HTTP header cannot carry it."""
    if not (isinstance(token, str) and re.fullmatch("[!-~]+", token)):
        raise ValueError("A bearer token must be a non-empty ASCII string without whitespace.")
    return token


def hash_token(token: str) -> str:
    """Return the SHA-256 digest of `token`. Lookup by digest has no timing side channel."""
    return sha256(token.encode()).hexdigest()

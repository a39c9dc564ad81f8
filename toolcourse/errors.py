"""The exception that commands report without a traceback."""


class CommandError(Exception):
    """An error that the user can correct. The message gives the cause and the remedy."""

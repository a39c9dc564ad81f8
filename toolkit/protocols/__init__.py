"""Bridges to MCP and A2A, and a loopback HTTP server. Import the subpackage that you need."""

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
MAX_ERROR_LENGTH = 500  # characters of a remote error's detail that the model reads

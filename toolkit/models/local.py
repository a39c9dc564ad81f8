"""The address at which `toolcourse model` serves the local model."""

HOST = "127.0.0.1"
PORT = 8642
URL = f"http://{HOST}:{PORT}"

"""`python -m toolkit.cli`: runs the `toolcourse` command. MCP client settings name this module."""

from importlib.metadata import entry_points

if __name__ == "__main__":
    entry_points(group="console_scripts")["toolcourse"].load()()

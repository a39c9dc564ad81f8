"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all of them."""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path


def main() -> None:
    # Discovered without importing, so that no benchmark requires another's dependencies.
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    available = [file.stem for file in files if "\ndef main(" in file.read_text(encoding="utf-8")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(available))
    names = parser.parse_args().names or available
    if unknown := [name for name in names if name not in available]:
        parser.error(f"no benchmark named {unknown[0]}; choose from {', '.join(available)}")
    # Without cached bytecode, each new process's time would include compiling its imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(f"Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores")
    sys.stdout.flush()
    for name in names:  # One process each, so that no benchmark inherits another's heap.
        program = f"from benchmarks.{name} import main; main()"
        subprocess.run([sys.executable, "-c", program], check=True)


main()

"""Save screenshots of a whole notebook, rendered in JupyterLab 1280 pixels wide."""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from lab_driver import BrowserNotFoundError, launch_lab

from toolcourse import notebooks
from toolcourse.workspace import manager


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--dark", action="store_true", help="use the dark theme")
    parser.add_argument("--no-run", action="store_true", help="show the stored outputs")
    parser.add_argument("--height", type=int, default=1500, help="window height in pixels")
    options = parser.parse_args()
    source = options.notebook.resolve()
    if not source.is_file():
        parser.error(f"there is no notebook at {source}")

    directory = source.parent.name if source.parent.name in notebooks.DIRECTORIES else "notebooks"
    stem = f"{directory}-{source.stem}-{'dark' if options.dark else 'light'}"
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        workspace = Path(temporary_directory)
        manager.prepare_workspace(workspace, notebooks.get_course_root())
        for name in notebooks.DIRECTORIES:
            (workspace / name).mkdir(exist_ok=True)
        shutil.copyfile(source, workspace / directory / source.name)
        try:
            with (
                launch_lab(workspace) as lab,
                lab.open(
                    f"{directory}/{source.name}", dark=options.dark, height=options.height
                ) as notebook,
            ):
                try:
                    if not options.no_run:
                        notebook.run_all()
                finally:
                    # Save screenshots of a failed run too.
                    print(*notebook.save_screenshots(options.output_directory, stem), sep="\n")
        except BrowserNotFoundError as error:
            parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()

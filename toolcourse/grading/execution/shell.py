"""A non-interactive IPython shell that runs cells as a notebook's kernel does."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config


class Shell(InteractiveShell):
    """Runs each top-level statement in `statement_context()`, which yields False to end a cell."""

    statement_context: Callable[[], AbstractContextManager[bool]] = staticmethod(
        lambda: nullcontext(True)
    )
    _is_nested = False

    @classmethod
    def create(cls) -> Shell:
        shell = cls.instance(config=Config(HistoryManager={"enabled": False}))
        for name in ("autosave", "clear"):  # Magics that only a kernel has.
            shell.magics_manager.register_function(lambda line: None, "line", name)
        return shell

    async def run_source(self, source: str) -> BaseException | None:
        """Run a cell in the running event loop, and return the exception that it raised, if any."""
        try:
            code = self.transform_cell(source)  # type: ignore[no-untyped-call]
        except Exception as error:
            return error
        result = await self.run_cell_async(source, store_history=True, transformed_cell=code)
        return result.error_before_exec or result.error_in_exec

    async def run_code(self, code_obj: Any, result: Any = None, *, async_: bool = False) -> Any:
        run: Any = super().run_code
        if self._is_nested:  # A cell magic such as %%capture runs its body as one more cell.
            return await run(code_obj, result, async_=async_)
        self._is_nested = True
        try:
            with self.statement_context() as should_run:
                return await run(code_obj, result, async_=async_) if should_run else True
        finally:
            self._is_nested = False

    def system(self, cmd: str) -> None:
        """Ignore shell commands such as `!pip install`."""

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        return SList() if split else ""

    def ask_exit(self) -> None:
        """Ignore `exit()`, so that the remaining cells run."""

    def enable_gui(self, gui: Any = None) -> None:
        """Ignore the GUI event loop that `%matplotlib` requests."""

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Skip formatting the traceback, which is slower than running a typical notebook."""

    showsyntaxerror = showtraceback

"""Progress on a terminal, once the work has lasted long enough to want it."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

QUIET_SECONDS = 1.0


class _Display:
    def __init__(self, label: str, total: int | None) -> None:
        self._label, self._total, self.done = label, total, 0
        self.shown = ExitStack()

    def show(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("line")

        def render() -> Spinner:
            of = f" of {self._total:,}" if self._total else ""
            spinner.update(text=Text(f"{self._label}: {self.done:,}{of}" if self.done else self._label))
            return spinner

        live = Live(
            console=Console(stderr=True), get_renderable=render, transient=True, redirect_stdout=False
        )
        self.shown.enter_context(live)

    def advance(self, count: int) -> None:
        self.done += count


@contextmanager
def counting(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each further amount done."""
    display = _Display(label, total)
    if not (sys.stderr and sys.stderr.isatty()):
        yield display.advance
        return
    timer = threading.Timer(QUIET_SECONDS, display.show)
    timer.start()
    with display.shown:
        try:
            yield display.advance
        finally:
            timer.cancel()
            timer.join()

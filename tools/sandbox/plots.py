"""Without a screen, a matplotlib figure that would have been shown becomes an image file."""

import functools
import itertools
import os
import weakref
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class Plots:
    """An import hook, so that code which draws nothing does not pay for importing matplotlib."""

    def __init__(self) -> None:
        self._folder = os.path.realpath(os.curdir)
        self._pyplot: Any = None
        self._last_shown: Any = None
        self._saved: weakref.WeakSet[Any] = weakref.WeakSet()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "matplotlib.pyplot" else None
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_and_adapt(module: ModuleType) -> None:
                load(module)
                self._adapt(module)

            spec.loader.exec_module = load_and_adapt
        return spec

    def save_open_figures(self) -> None:
        """Save each figure that the code has not saved under a name of its own."""
        if self._pyplot is None:
            return
        for figure in map(self._pyplot.figure, self._pyplot.get_fignums()):
            if figure not in self._saved and figure.axes:
                paths = (f"{self._folder}/figure_{number}.png" for number in itertools.count(1))
                figure.savefig(next(itertools.filterfalse(os.path.exists, paths)), bbox_inches="tight")

    def _show(self) -> None:
        self.save_open_figures()
        if self._pyplot.get_fignums():
            self._last_shown = self._pyplot.gcf()
        self._pyplot.close("all")

    def _save_current(self, *args: Any, **kwargs: Any) -> None:
        """After show() there is no current figure, and pyplot itself would save a blank one."""
        shown = None if self._pyplot.get_fignums() else self._last_shown
        (shown or self._pyplot.gcf()).savefig(*args, **kwargs)

    def _adapt(self, pyplot: Any) -> None:
        savefig = pyplot.Figure.savefig

        @functools.wraps(savefig)
        def save_and_remember(figure: Any, *args: Any, **kwargs: Any) -> None:
            savefig(figure, *args, **kwargs)
            self._saved.add(figure)

        self._pyplot = pyplot
        pyplot.Figure.savefig = save_and_remember
        pyplot.Figure.show = lambda *args, **kwargs: None
        pyplot.savefig = self._save_current
        pyplot.show = lambda *args, **kwargs: self._show()

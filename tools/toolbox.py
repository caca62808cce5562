"""Several toolsets as one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ..core import CallContext, ToolResult, Toolset, ToolSpec
from .function import unknown_tool

T = TypeVar("T")


class Toolbox:
    """The first toolset to use a name keeps it. A later one gets a number: `search`, `search_2`.

    `rename` is given each toolset and the name of each of its tools, and returns the name to offer.
    """

    def __init__(
        self, *toolsets: Toolset, rename: Callable[[Toolset, str], str] = lambda toolset, name: name
    ) -> None:
        self._toolsets = toolsets
        self._specs: list[ToolSpec] = []
        self._owners: dict[str, tuple[Toolset, str]] = {}
        for toolset in toolsets:
            for spec in toolset.list_tools():
                name = wanted = rename(toolset, spec.name)
                copy = 1
                while name in self._owners:
                    copy += 1
                    name = f"{wanted}_{copy}"
                self._owners[name] = (toolset, spec.name)
                self._specs.append(spec.model_copy(update={"name": name}))

    def find(self, kind: type[T]) -> T | None:
        """The first toolset of this class, at any depth."""
        found = (each.find(kind) if isinstance(each, Toolbox) else each for each in self._toolsets)
        return next((each for each in found if isinstance(each, kind)), None)

    def list_tools(self) -> Sequence[ToolSpec]:
        return self._specs

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        if name not in self._owners:
            return unknown_tool(name, self._specs)
        toolset, own_name = self._owners[name]
        return toolset.call_tool(own_name, arguments, context)

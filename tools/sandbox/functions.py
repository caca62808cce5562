"""Functions whose calls cross a socket to the parent, one line of JSON each way."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NoReturn

LATER = "⟦{}⟧"
"""How the result of a call that has not been made is written, in output and in another call's arguments."""


class ToolError(ValueError):
    pass


class Record(dict[str, Any]):
    """A result may have been a dataclass or a dict, and a program cannot tell which."""

    fetched_by: Mapping[str, Any] = MappingProxyType({})
    """The arguments of its call. Records often lack their own id, and programs expect it there."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __missing__(self, name: str) -> Any:
        if name not in self.fetched_by:
            raise KeyError(f"there is no field {name!r}, only {', '.join(self)}")
        return self.fetched_by[name]

    def __repr__(self) -> str:
        return repr({**self.fetched_by, **self})


class Text(str):
    """Some tools give a bare id and others a record that holds one, and programs mix them up."""

    def __getitem__(self, key: Any) -> str:
        if isinstance(key, str) and key != "id":
            raise TypeError(f"{self[:40]!r} is a string and no record. Call the tool that gives its {key}")
        return self if key == "id" else super().__getitem__(key)


class Later:
    """It can be printed, indexed and passed on. Any use that needs its value ends the run."""

    def __init__(self, path: str, on_needed: Callable[[], NoReturn]) -> None:
        self._path, self._on_needed = path, on_needed

    def __repr__(self) -> str:
        return LATER.format(self._path)

    def __format__(self, layout: str) -> str:
        return repr(self)

    def __getitem__(self, key: object) -> "Later":
        return Later(f"{self._path}.{key}", self._on_needed)

    __getattr__ = __getitem__

    def _need(self, *arguments: object, **keywords: object) -> NoReturn:
        self._on_needed()


_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow", "and", "or", "xor")
_USES = ("bool", "len", "iter", "contains", "call", "hash", "int", "float", "index", "round", "abs", "neg")
for _use in (*_USES, "eq", "ne", "lt", "le", "gt", "ge", *_ARITHMETIC, *(f"r{each}" for each in _ARITHMETIC)):
    setattr(Later, f"__{_use}__", Later._need)


def remote_functions(names: Sequence[str], descriptor: int) -> dict[str, Callable[..., Any]]:
    requests, replies = os.fdopen(os.dup(descriptor), "wb"), os.fdopen(descriptor, "rb")
    lock = threading.Lock()

    def ask(message: object) -> Record:
        with lock:
            requests.write(json.dumps(message, default=_plain).encode() + b"\n")
            requests.flush()
            return json.loads(replies.readline(), object_hook=Record)

    def on_needed() -> NoReturn:
        ask(None)
        os._exit(0)  # An exception could be caught.

    def remote(name: str) -> Callable[..., Any]:
        def function(*arguments: Any, **keywords: Any) -> Any:
            reply = ask([name, arguments, keywords])
            if "stop" in reply:
                os._exit(0)
            if "error" in reply:
                raise ToolError(reply.error)
            if "later" in reply:
                return Later(reply.later, on_needed)
            if isinstance(reply.value, Record):
                reply.value.fetched_by = reply.arguments
            if isinstance(reply.value, list):
                return [Text(item) if isinstance(item, str) else item for item in reply.value]
            return Text(reply.value) if isinstance(reply.value, str) else reply.value

        return function

    return {name: remote(name) for name in names}


def _plain(value: Any) -> Any:
    if isinstance(value, Later):
        return repr(value)
    if callable(value):
        raise TypeError("a tool takes plain values, and no function")
    if hasattr(value, "tolist"):  # numpy's
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    return float(value) if hasattr(value, "__float__") else str(value)

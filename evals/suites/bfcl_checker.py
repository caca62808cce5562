"""The Berkeley Function Calling Leaderboard's rules for Python calls, with their quirks, so that scores compare.

An answer gives a list of accepted values for each argument, in which "" means that it may be left out.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Json = dict[str, Any]

TYPES = {
    "string": str,
    "integer": int,
    "float": float,
    "boolean": bool,
    "array": list,
    "tuple": list,
    "dict": dict,
    "any": str,
}
_IGNORED = re.compile(r"[ ,./\-_*^]")


def mismatch(calls: Sequence[Json], expected: Sequence[Json], functions: Mapping[str, Json]) -> str | None:
    """Why the calls are wrong, if they are. In any order, each expected call takes the first that fits it."""
    if len(calls) != len(expected):
        return "wrong number of calls" if calls and expected else "needless call" if calls else "no call"
    left = list(calls)
    for answer in expected:
        [(name, accepted)] = answer.items()
        faults = [_fault(call, name, accepted, functions[name]) for call in left]
        if all(faults):
            return faults[0]
        del left[faults.index(None)]
    return None


def _fault(call: Json, name: str, accepted: Json, parameters: Json) -> str | None:
    arguments, declared = call["arguments"], parameters["properties"]
    if call["name"] != name:
        return "wrong function"
    needed = {*parameters.get("required", ()), *(key for key, values in accepted.items() if "" not in values)}
    if needed - arguments.keys():
        return "missing argument"
    if arguments.keys() - (declared.keys() & accepted.keys()):
        return "unexpected argument"
    is_right = all(_fits(value, accepted[key], declared[key]) for key, value in arguments.items())
    return None if is_right else "wrong value"


def _fits(value: Any, accepted: list[Any], schema: Json) -> bool:
    kind = TYPES[schema["type"]]
    item_kind = TYPES.get(schema.get("items", {}).get("type")) if kind is list else None
    if kind is float and type(value) is int:  # only here: within a list, 1 is not 1.0
        value = float(value)
    if type(value) is list and item_kind and not _items_are(item_kind, value, accepted):
        return False
    labelled = _type_of(accepted)
    if type(value) is not kind or labelled not in (None, kind):
        # An answer of another type than the declared one stands for a variable, and must be met exactly.
        return type(value) in (kind, labelled) and value in accepted
    if kind is dict:
        return any(option != "" and _dict_fits(value, option) for option in accepted)
    if item_kind is dict:
        return any(len(value) == len(option) and all(map(_dict_fits, value, option)) for option in accepted)
    if kind is list:
        return _plain_each(value) in map(_plain_each, accepted)
    return _plain(value) in _plain_each(accepted)


def _type_of(accepted: list[Any]) -> type | None:
    return next((type(option) for option in accepted if option != ""), None)


def _items_are(kind: type, items: list[Any], accepted: list[Any]) -> bool:
    return any(
        not isinstance(option, list) or all(type(item) in (kind, _type_of(option)) for item in items)
        for option in accepted
    )


def _dict_fits(value: Any, accepted: Json) -> bool:
    """Strings are made plain one level down, and anything deeper must be equal."""
    return (
        isinstance(value, dict)
        and all(key in accepted and _plain(item) in _plain_each(accepted[key]) for key, item in value.items())
        and all(key in value or "" in options for key, options in accepted.items())
    )


def _plain(value: Any) -> Any:
    return _IGNORED.sub("", value).lower().replace("'", '"') if isinstance(value, str) else value


def _plain_each(values: Any) -> list[Any]:
    return [_plain(value) for value in values]

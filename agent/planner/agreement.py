"""Whether programs agree: on the changes that they intend, and on the values that they print, in whatever words."""

import re
from collections.abc import Sequence
from decimal import Decimal

from .functions import LATER_MARK
from .rehearsal import Rehearsal, take

_TOKEN = re.compile(r"(?P<number>-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d{1,3})?)|[^\W\d][\w-]*")
_FLOAT_NOISE = Decimal("1e-12")

Value = Decimal | str


def camps(runs: Sequence[Rehearsal], request: str) -> list[list[Rehearsal]]:
    """The sound runs, grouped by what they agree on. The largest group comes first, and then the earliest."""
    groups: list[list[Rehearsal]] = []
    for run in (run for run in runs if not run.error):
        if group := next(
            (group for group in groups if all(agree(each, run, request) for each in group)), None
        ):
            group.append(run)
        else:
            groups.append([run])
    return sorted(groups, key=len, reverse=True)


def agree(first: Rehearsal, second: Rehearsal, request: str) -> bool:
    if not _same_changes(first, second) or bool(first.files) != bool(second.files):
        return False
    ours, theirs, asked = _values(first), _values(second), tokens(request)
    if first.changes:  # One may say more than the other, but not something else.
        return _says(second, numbers(ours - asked)) or _says(first, numbers(theirs - asked))
    if (ours | theirs) - asked:  # Else the answer is among the request's words, as in "which of these two?"
        ours, theirs = ours - asked, theirs - asked
    if (
        ours and theirs and first.prints_raw_result != second.prints_raw_result
    ):  # A whole record holds the answer.
        return _says(first, theirs) if first.prints_raw_result else _says(second, ours)
    if ours or theirs or first.files:
        return _says(second, ours) and _says(first, theirs)
    reads = [{call.id for call, _ in run.calls} for run in (first, second)]
    return reads[0] == reads[1] != set() or tokens(first.output) == tokens(second.output)


def is_variant(first: Rehearsal, second: Rehearsal) -> bool:
    """Both go straight to the same calls, and one only spells an argument more fully, or adds an optional one."""
    if first.calls or second.calls or len(first.held) != len(second.held):
        return False
    return all(
        ours.name == theirs.name
        and all(
            _is_respelled(ours.arguments[n], theirs.arguments[n])
            for n in ours.arguments.keys() & theirs.arguments
        )
        for ours, theirs in zip(first.held, second.held, strict=True)
    )


def _is_respelled(one: object, other: object) -> bool:
    fewer, more = sorted((tokens(str(each).replace("_", " ")) for each in (one, other)), key=len)
    is_fuller = isinstance(one, str) and bool(fewer) and fewer < more and numbers(fewer) == numbers(more)
    return fewer == more or is_fuller


def tokens(text: str) -> set[Value]:
    found = _TOKEN.finditer(LATER_MARK.sub("", text).casefold())
    return {Decimal(each[0].replace(",", "")) if each["number"] else each[0] for each in found}


def numbers(values: set[Value]) -> set[Value]:
    return {value for value in values if isinstance(value, Decimal)}


def _same_changes(first: Rehearsal, second: Rehearsal) -> bool:
    left = second.changes
    return all(take(left, call) for call in first.changes) and not left


def _values(run: Rehearsal) -> set[Value]:
    """What the run found out: its output, less the model's own wording."""
    return tokens(run.output) - tokens(run.program.wording)


def _says(run: Rehearsal, values: set[Value]) -> bool:
    said = tokens(run.output)
    others = [each for each in said - values if isinstance(each, Decimal)]
    return all(
        isinstance(value, Decimal) and any(_is_near(value, other) for other in others)
        for value in values - said
    )


def _is_near(one: Decimal, other: Decimal) -> bool:
    """One is the other rounded to two decimals or more, or they differ only as floats do."""
    coarse, fine = sorted((int(each.as_tuple().exponent) for each in (one, other)), reverse=True)
    rounding = Decimal(5).scaleb(coarse - 1) if coarse <= -2 else 0
    return abs(one - other) <= max(rounding, abs(one) * _FLOAT_NOISE if fine < 0 else 0)

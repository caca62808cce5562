"""Superscripts and subscripts as plain text: 10^6, 2^(n+1), H₂O, V_max.

Readers mark each raised or lowered run. The notation is chosen later, once neighbouring runs have been joined.
"""

import re

# Unicode keeps these four code points for a program's own use.
RAISE, END_RAISE, LOWER, END_LOWER = "\ufdd0\ufdd1\ufdd2\ufdd3"

_MARK = re.compile(f"[{RAISE}-{END_LOWER}]")
_INNERMOST = re.compile(f"([{RAISE}{LOWER}])([^{RAISE}-{END_LOWER}]*)[{END_RAISE}{END_LOWER}]")
_FRACTION = re.compile(rf"(\d?){RAISE}(\d+){END_RAISE}[/⁄]{LOWER}(\d+){END_LOWER}")
_ORDINAL = re.compile(r"\d(st|nd|rd|th|e|er|re|ère|ème|º|ª)|[^\W\d](th)|M(me|lle)")
_NEEDS_NO_MARK = re.compile(r"[®™©°′″'*†‡§∗]*|TM|\[[^\]]*\]")
_ONE_TERM = re.compile(r"[-−–+]?(\d+(\.\d+)?|[^\W\d_]+|∞)|\d*[-−+]|\([^()]*\)")
_LOWERED_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MAX_DEPTH = 4


def raised(text: str) -> str:
    return RAISE + text + END_RAISE


def lowered(text: str) -> str:
    return LOWER + text + END_LOWER


def with_notation(text: str) -> str:
    if not _MARK.search(text):
        return text
    text = text.replace(END_RAISE + RAISE, "").replace(END_LOWER + LOWER, "")
    text = _FRACTION.sub(lambda match: f"{match[1]}{' ' * len(match[1])}{match[2]}/{match[3]}", text)
    for _ in range(_MAX_DEPTH):
        text = _INNERMOST.sub(_notation, text)
    return _MARK.sub("", text)


def _notation(match: re.Match[str]) -> str:
    script, is_raised = match[2].strip(), match[1] == RAISE
    before = match.string[max(0, match.start() - 1) : match.start()]
    after = " " if match[2][-1:].isspace() else match.string[match.end() : match.end() + 1]
    if _NEEDS_NO_MARK.fullmatch(script) or (is_raised and _ORDINAL.fullmatch(before + script)):
        return match[2]
    if is_raised and script in ("o", "∘", "◦") and (before.isdecimal() or after in ("C", "F")):
        return match[2].replace(script, "°")
    if not is_raised and script.isdecimal() and not before.isdecimal():
        return match[2].translate(_LOWERED_DIGITS)  # A search for "CO2" matches these.
    runs_on = after.isalnum() and (after.isdecimal() or not script.isdecimal())
    term = script if _ONE_TERM.fullmatch(script) and not runs_on else f"({script})"
    return match[2].replace(script, ("^" if is_raised else "_") + term, 1)

"""Arabic and Hebrew, from the order in which they are printed to the order in which they are typed."""

import re
import unicodedata

_LETTERS = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")

_LATIN = re.compile(rf"[^\W\d_{_LETTERS}]")
_NUMBER = r"[$€£]?\d+(?:[.,:/٫٬-]\d+)*%?"
_LEFT_TO_RIGHT_RUN = re.compile(rf"\d*{_LATIN.pattern}(?:[^{_LETTERS}()]*(?:{_LATIN.pattern}|\d))?|{_NUMBER}")
_RIGHT_TO_LEFT_RUN = re.compile(rf"[{_LETTERS}](?:(?:[\W\d]|[{_LETTERS}])*[{_LETTERS}])?")
_SHAPED = re.compile("[\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]")
_MIRRORED = str.maketrans("()[]", ")(][")


def reads_from_right(printed: str) -> bool:
    count = len(RIGHT_TO_LEFT.findall(printed))
    return count > 0 and 2 * count >= len(_LATIN.findall(printed))


def as_typed(printed: str, from_right: bool) -> str:
    text = _turned(printed) if from_right else _RIGHT_TO_LEFT_RUN.sub(lambda run: _turned(run[0]), printed)
    return _SHAPED.sub(lambda shape: unicodedata.normalize("NFKC", shape[0]), text)


def _turned(printed: str) -> str:
    text = _LEFT_TO_RIGHT_RUN.sub(lambda run: run[0][::-1], printed)[::-1]
    # Programs differ in whether they name a bracket by its look or by its meaning.
    text = re.sub(r"(?<!\S)[)\]](?=\w)", lambda bracket: bracket[0].translate(_MIRRORED), text)
    return re.sub(r"(?<=\S)[(\[](?!\w)", lambda bracket: bracket[0].translate(_MIRRORED), text)

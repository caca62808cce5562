"""The many ways to write one operation, rewritten as the one way that the tokenizer reads."""

import re
import unicodedata

_SYMBOLS = str.maketrans(
    dict.fromkeys("×·⋅∙∗✕✖•", "*")
    | dict.fromkeys("÷∕⁄", "/")
    | dict.fromkeys("−–—‐‑‒", "-")
    | dict.fromkeys("\u200b\ufeff\ufe0f`", "")
    | {"√": " sqrt ", "∛": " cbrt ", "π": " pi ", "{": "(", "}": ")"}
)
_SUPERSCRIPT = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_VULGAR_FRACTION = re.compile("(?:(?<![0-9.,])([0-9]+) ?)?([¼-¾⅐-⅞])")
_TYPESET_THOUSANDS = re.compile(r"(?<=\d)(?:[\u00a0\u2009\u202f'’_]|\\,|\{,\})(?=\d{3}(?!\d))")

_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_WORDS = {
    r"(?:raised )?to the power(?: of)?|raised to": "^",
    r"squared": "^2",
    r"cubed": "^3",
    r"times|multiplied by|cdot": "*",
    r"divided by|over|out of|div": "/",
    r"plus": "+",
    r"minus|negative": "-",
    r"per ?cent": "%",
    r"modulo": "mod",
    r"(?:degrees?|deg)(?! ?\()": "°",
    r"square root": "sqrt",
    r"cube root": "cbrt",
    r"natural log(?:arithm)?": "ln",
    r"average|avg": "mean",
    r"absolute(?: value)?|fabs": "abs",
    r"ceiling": "ceil",
    r"product": "prod",
    r"power": "pow",
    r"binomial|binom|ncr": "comb",
    r"half(?= of)": "0.5",
    r"the|dollars?|euros?|usd|eur|gbp|print|array|left|right": "",
    **{word: f" {value}" for value, word in enumerate(_SMALL_NUMBERS.split())},
}
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in {
        r"^(?:what is|what['’]?s|how much is|calculate|compute|evaluate)\b:?|^ ?=": "",
        r"(?: ?[=?]){1,3}$|(?<!\.)\.$": "",
        r"\\[()\[\],;! ]|\\(?=[%$])": " ",  # LaTeX delimiters and spacing
        r"\\[dt]?frac\b": " frac",
        r"\\(?=[a-z])": " ",
        r"\b(?:math|np|numpy|statistics)\.": "",
        r"\barc(sin|cos|tan)": r"a\1",
        r"\blog(?:_| base )\(?(2|10)\b(?:(?<=\(2)\)|(?<=\(10)\))?": r"log\1",
        r"\b(?:raised )?to the (\d+)(?:st|nd|rd|th)(?: power)?": r"^\1",
        r"\*\*": "^",
        **{rf"(?<![a-z])(?:{words})(?![a-z])": symbol for words, symbol in _WORDS.items()},
    }.items()
]


def respell(expression: str) -> str:
    # These three come first because NFKC would turn 2³ into 23 and 1½ into 11/2.
    text = _SUPERSCRIPT.sub(r"^\g<0>", expression)
    text = _VULGAR_FRACTION.sub(lambda match: f"({match[1] or 0}+{match[2]})", text)
    text = _TYPESET_THOUSANDS.sub("", text)
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SYMBOLS).replace("\n", " ; ").split())
    text = text.strip("; \"'")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())

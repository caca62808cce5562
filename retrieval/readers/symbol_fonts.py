"""Fonts that draw other signs than their codes say: in Symbol, "m" is "μ"."""

import re
from functools import lru_cache

UNKNOWN = "\ufffd"
"""Stands for a sign that cannot be told, since "50 g" would pass for the whole of "50 μg"."""

_SYMBOL_LOW = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
)
_SYMBOL_HIGH = (
    f"€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪{UNKNOWN}⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭"
)
_SIGNS = {
    "symbol": dict(enumerate(_SYMBOL_LOW, 0x20)) | dict(enumerate(_SYMBOL_HIGH, 0xA0)),
    "wingdings": {
        **dict(zip(b" (*JKLlnopquvx", " ☎✉☺😐☹●■□□❑◆❖☒", strict=True)),
        **dict(zip(b"\x9f\xa7\xa8\xab\xd8\xdf\xe0\xe1\xe2", "•▪☐★➢←→↑↓", strict=True)),
        **dict(zip(b"\xe7\xe8\xe9\xea\xef\xf0\xf3\xfb\xfc\xfd\xfe", "←→↑↓⇦⇨⇔✗✓☒☑", strict=True)),
    },
    "wingdings2": dict(zip(b" OPQRST\x97\xa3", " ✗✓☒☑☒☒•☐", strict=True)),
    "wingdings3": {0x20: " "},
    "webdings": dict(zip(b" ar", " ✓✗", strict=True)),
    "mtextra": {0x20: " "},
}
_DECORATION = re.compile(r"^[A-Z]{6}\+|[\s'\"-]|(MT|Regular)$")  # As in a PDF's "ABCDEF+SymbolMT".
PRIVATE_CODE = re.compile("[\uf020-\uf0ff]")
"""Where Windows files keep a symbol font's codes."""


def is_symbol_font(font: str) -> bool:
    return _family(font) in _SIGNS


def as_drawn(text: str, font: str) -> str:
    """The text that `font` shows."""
    signs = _SIGNS.get(_family(font))
    if signs is None:
        return PRIVATE_CODE.sub(UNKNOWN, text)
    return re.sub("[ -~\xa1-\xff\uf020-\uf0ff]", lambda code: signs.get(ord(code[0]) & 0xFF, UNKNOWN), text)


@lru_cache(maxsize=256)
def _family(font: str) -> str:
    return _DECORATION.sub("", font.split(",")[0]).lower()

"""The labels of numbered lists."""

_ROMAN = dict(
    zip(
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        strict=True,
    )
)
_MAX_LETTERED = 4000


def list_label(number: int, style: str, pattern: str = "{}.") -> str:
    """`style` is the list's first label: "1", "a", "A", "i" or "I"."""
    label = ""
    if style.lower() not in ("a", "i") or not 0 < number < _MAX_LETTERED:
        label = str(number)
    elif style.lower() == "a":
        while number:
            number, letter = divmod(number - 1, 26)
            label = chr(ord("a") + letter) + label
    else:
        for letters, value in _ROMAN.items():
            count, number = divmod(number, value)
            label += letters * count
    return pattern.format(label.upper() if style.isupper() else label)

"""Bounds on a text's length in tokens, for a tokenizer that is not at hand."""

import re

# Tokenizers seldom split finer: a few letters, or one digit, mark or line break.
_PIECE = re.compile(r" ?[A-Za-z]{1,4}| {1,4}|[\x00-\x7f]")


def most_tokens(text: str) -> int:
    rest, pieces = _PIECE.subn("", text)
    # Other scripts can take most of a token a byte.
    return pieces + len(rest.encode(errors="replace")) * 2 // 3


def fewest_tokens(text: str) -> int:
    """A token does not span two words."""
    return sum(any(map(str.isalnum, word)) for word in text.split())

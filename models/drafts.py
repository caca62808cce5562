"""Guesses at the next tokens, which one pass can check together."""

import numpy as np
from llguidance import LLMatcher

_LONGEST_MATCH = 12


def draft(tokens: list[int], grammar: LLMatcher | None, spare: int) -> list[int]:
    """What the grammar forces, and then what followed the same words earlier.

    A guess goes as far as its match makes it likely. `spare` tokens cost little to check, so past them it takes
    a longer match. In a full batch none is spare, and a wrong guess would only slow the others.
    """
    forced = grammar.compute_ff_tokens() if grammar is not None else []
    known = np.array([*tokens, *forced])
    ends, length = np.arange(1, len(known)), 0
    while length < min(_LONGEST_MATCH, len(known)):
        longer = ends[ends > length]
        if not len(longer := longer[known[longer - 1 - length] == known[-1 - length]]):
            break
        ends, length = longer, length + 1
    affordable = max(spare - len(forced), min(length // 2, 2 * spare + (spare > 0)))
    count = min(affordable, 2 * length + 1) if length else 0
    guesses = [*forced, *known[ends[-1] : ends[-1] + count].tolist()] if count > 0 else forced
    return guesses[: grammar.validate_tokens(guesses)] if grammar is not None and guesses else guesses

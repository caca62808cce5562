"""A request that works on the last result. Shown the whole conversation, a small model takes some other figure."""

from ...core import SystemMessage, UserMessage
from ..checks.figures import free_figures
from ..turn import Steps, Turn
from ..window import Prompt, brief, worked

_USES, _OTHER = "It works on the last result.", "It does not."
_ASKED = "Earlier message: {}\nLast result: {}\nNew message: {}"
_JUDGE = [
    SystemMessage(
        "Say whether the new message works on the last result, by a word such as it, that or the answer."
    ),
    *worked(
        [
            (_ASKED.format(earlier, result, message), verdict)
            for earlier, result, message, verdict in [
                ("how long is the crossing", 50, "what's that in seconds", _USES),
                ("what does a cabin cost", 85, "and a seat?", _OTHER),
                (
                    "how many pupils play oboe",
                    14,
                    "great, which teacher has the room with this number?",
                    _USES,
                ),
                ("what's 12 * 40", 480, "what's 13 * 40", _OTHER),
                ("what do Ravi's lessons cost", 180, "take him off the register", _OTHER),
                (
                    "run code to count the primes below 50",
                    15,
                    "now the square root of what you got, in Python",
                    _USES,
                ),
            ]
        ]
    ),
]
_JUDGED_CHARS = 400
_POSSIBLE, _LIKELY = 0.15, 0.3  # The model leans towards saying no.


def with_last_result(turn: Turn) -> Steps[tuple[str, bool]]:
    """The request with that figure beside it, and whether it needs more of the conversation."""
    if not turn.aids.rewrite or not turn.history or not (last := turn.history[-1]).answer.agreement:
        return turn.question, True
    given, printed = free_figures(last.standalone), last.answer.answer.partition("[Done: ")[0]
    stated = free_figures(printed)
    if not (found := [figure for figure in stated if figure not in given] or stated):
        return turn.question, True
    asked = _ASKED.format(brief(last.question, _JUDGED_CHARS), found[-1], brief(turn.question, _JUDGED_CHARS))
    choice = yield from turn.choose(
        "follow-up", Prompt(_JUDGE, [UserMessage(asked)], lasting=True), [_USES, _OTHER]
    )
    if (odds := choice.probabilities[_USES]) < _POSSIBLE:
        return turn.question, True
    return f"The last result was {found[-1]}. {turn.question}", odds < _LIKELY

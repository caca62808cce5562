"""Scoring an answer's text against the accepted answers. With several of those, the best match counts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from .statistics import Pooled

_NUMBER = re.compile(
    r"(?:(?<![\w)])[-−])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?"
)
_CURRENCY = re.compile(r"[$€£¥]")
DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|\d+,(?:\d{1,2}|\d{4,}))")
# A number keeps its sign and point, and C++ its pluses, since without them it is another answer.
_WORD = re.compile(r"(?:(?<!\w)-(?=\d))?(?:\d+(?:[.,]\d+)+|\w+)(?:[+#]+(?!\w))?")
_ARTICLES = {"a", "an", "the"}


def words(text: str) -> list[str]:
    """Without case, punctuation and articles, unless the text is nothing else."""
    found = _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("−", "-"))
    return [word for word in found if word not in _ARTICLES] or found or text.split()


def exact(answer: str, target: str) -> float:
    return words(answer) == words(target)


def contains(answer: str, target: str) -> float:
    """As whole words, so that "12" is not in "120". A target such as the choice "A" must stand as written."""
    if set(words(target)) <= _ARTICLES or not _WORD.search(target):
        return exact(answer, target) or re.search(rf"(?<!\w){re.escape(target)}(?!\w)", answer) is not None
    return f" {' '.join(words(target))} " in f" {' '.join(words(answer))} "


def token_f1(answer: str, target: str) -> float:
    given, wanted = Counter(words(answer)), Counter(words(target))
    return 2 * (given & wanted).total() / (given.total() + wanted.total() or 1)


def numbers_in(text: str) -> list[Decimal]:
    found = _NUMBER.findall(_CURRENCY.sub("", text))
    return [Decimal(number.replace(",", "").replace("−", "-")) for number in found]


def as_number(target: str) -> Decimal | None:
    """A target that is one number, as a spreadsheet may show it: 1,200 or 3,5 or $4 or 12%."""
    text = "".join(_CURRENCY.sub("", target).split()).removesuffix("%").removeprefix("+")
    if DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    return numbers_in(text)[0] if _NUMBER.fullmatch(text) else None


def rounds_to(number: Decimal, value: Decimal) -> bool:
    """A label with decimals may itself be rounded, so a more exact answer is right."""
    if value == value.to_integral_value():
        return number == value
    return abs(Fraction(number) - Fraction(value)) * 2 <= Fraction(10) ** int(value.as_tuple().exponent)


def numeric(answer: str, target: str) -> float:
    """Only the last number counts, so that listing many does not score."""
    value = as_number(target)
    return value is not None and any(rounds_to(number, value) for number in numbers_in(answer)[-1:])


class _AnyScript:
    """The library's own tokenizer drops every letter that is not in a to z."""

    def tokenize(self, text: str) -> list[str]:
        return re.findall(r"[^\W_]+", text.casefold())


def _rouge(kind: str) -> Callable[[str, str], float]:
    def f_measure(answer: str, target: str) -> float:
        from rouge_score.rouge_scorer import RougeScorer

        return RougeScorer([kind], tokenizer=_AnyScript()).score(target, answer)[kind].fmeasure

    return f_measure


PER_SAMPLE: dict[str, dict[str, Callable[[str, str], float]]] = {
    "exact": {"exact": exact},
    "contains": {"contains": contains},
    "numeric": {"numeric": numeric},
    "token_f1": {"token_f1": token_f1},
    "rouge": {"rouge_1": _rouge("rouge1"), "rouge_2": _rouge("rouge2"), "rouge_l": _rouge("rougeL")},
    "labels": {"accuracy": exact},
    "bleu": {},
    "perplexity": {},
}
"""Each scorer's metrics that are means over samples."""


def label_metrics(answers: Sequence[str], targets: Sequence[str]) -> dict[str, Pooled]:
    """Precision, recall and F1, each averaged over the labels. An answer that is no label only costs recall."""
    given, wanted = ([" ".join(words(text)) for text in texts] for texts in (answers, targets))
    labels = np.array(sorted(set(wanted)))
    said, true = np.array(given)[:, None] == labels, np.array(wanted)[:, None] == labels
    rows = np.hstack([said & true, said, true]).tolist()

    def macro(of_said: int, of_true: int) -> Pooled:
        def mean(sums: NDArray[np.float64]) -> float:
            hits, times_said, times_true = sums.reshape(3, -1)
            shares = (of_said + of_true) * hits / np.maximum(of_said * times_said + of_true * times_true, 1)
            return float(shares[times_true > 0].mean())

        return Pooled(rows, mean)

    return {"precision": macro(1, 0), "recall": macro(0, 1), "f1": macro(1, 1)}


def bleu(answers: Sequence[str], targets: Sequence[Sequence[str]]) -> Pooled:
    """sacreBLEU's corpus score, from 0 to 1."""
    from sacrebleu.metrics.bleu import BLEU

    scorer = BLEU(effective_order=True)  # which leaves the counts as they are, and keeps a warning away
    each = [
        scorer.sentence_score(answer, accepted) for answer, accepted in zip(answers, targets, strict=True)
    ]

    def of_sums(sums: NDArray[np.float64]) -> float:
        length, reference_length, *counts = map(int, sums)
        return BLEU.compute_bleu(counts[:4], counts[4:], length, reference_length, "exp").score / 100

    return Pooled([[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in each], of_sums)


def perplexity(nats: Sequence[float], tokens: Sequence[int]) -> Pooled:
    return Pooled(list(zip(nats, tokens, strict=True)), lambda sums: float(np.exp(sums[0] / sums[1])))

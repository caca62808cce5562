"""Scoring an answer's text against the accepted answers. With several of those, the best match counts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from ...retrieval.words import AnyScript, indexable
from ..statistics import Pooled
from .numerals import as_number, last_number, numbers_in, rounds_to

__all__ = ["PER_SAMPLE", "as_number", "contains", "exact", "numbers_in", "numeric", "rounds_to", "token_f1"]

# Whatever would make it another answer is kept. Unlike re's, this \w takes in the vowel signs of Indic scripts.
_WORD = regex.compile(
    r"""
      (?:(?<![\w)])-(?=\d))? \d+ (?:[.,/:]\d+)+     # -1.5, 1/2, 12:30
    | (?<![\w)])-\d\w*
    | \w+ n't \b
    | \b [^\W\d]{1,2} -(?![\w-])                    # O-, Cl-
    | [^\W\d]\w* [+\#♯♭]+ (?!\w)                    # C++, B♭
    | \w+
    | [<>]=? | != | [+^≠≤≥±×÷√∞] | (?<=\d\ ?) \* (?=\ ?\d)
    """,
    regex.VERBOSE,
)
_POWER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_SPELLINGS = str.maketrans({"−": "-", "’": "'", "⁄": "/", "♯": "#"})
_SIGNS = {"×": "*", "≤": "<=", "≥": ">=", "≠": "!="}
_ARTICLES = {"a", "an", "the"}
_LETTER_NAME = regex.compile(r"(?:[b-hj-rt-z]|ab)[-+#♭]*")  # not "I", nor the "s" of "it's"
# Here "a" is the article and "I" the pronoun, and neither names a choice.
_ENGLISH_WORD = re.compile(
    r"(?:(?:^|(?<=[.!?]\s))A|\b[aI])(?=['’]|\s+(?!(?:is|was|and|or|because|since|as)\b)[a-z])", re.MULTILINE
)


def words(text: str) -> list[str]:
    """Without case, punctuation and articles. An "a" that does not open the text may be a name: "vitamin A"."""
    found = _tokens(text)
    kept = [w for at, w in enumerate(found[:-1]) if w not in _ARTICLES or (w == "a" and at > 0)]
    return kept + found[-1:] or text.split()


def exact(answer: str, target: str) -> float:
    return words(answer) == words(target) and not _differ_in_currency(answer, target)


def contains(answer: str, target: str) -> float:
    """As whole words, so that "12" is not in "120"."""
    if exact(answer, target):
        return True
    if not (tokens := _tokens(target)):
        return target in answer
    if tokens in (["a"], ["i"]):
        return tokens[0] in _tokens(_ENGLISH_WORD.sub("", answer))
    given, wanted = words(answer), words(target)
    starts = [at for at in range(len(given)) if given[at : at + len(wanted)] == wanted]
    if tokens[0] == "a":  # "A minor" is not in "F sharp minor", though "a cat" is in "my cat".
        starts = [at for at in starts if not any(map(_LETTER_NAME.fullmatch, given[max(0, at - 2) : at]))]
    return bool(starts) and not _differ_in_currency(answer, target)


def _tokens(text: str) -> list[str]:
    found: list[str] = _WORD.findall(indexable(_POWER.sub("^", text)).casefold().translate(_SPELLINGS))
    return [word.replace(",", "") if _GROUPED.fullmatch(word) else _SIGNS.get(word, word) for word in found]


def _differ_in_currency(answer: str, target: str) -> bool:
    given, wanted = (
        {sign for sign in text if unicodedata.category(sign) == "Sc"} for text in (answer, target)
    )
    return bool(given and wanted) and given.isdisjoint(wanted)


def token_f1(answer: str, target: str) -> float:
    given, wanted = Counter(words(answer)), Counter(words(target))
    return 2 * (given & wanted).total() / (given.total() + wanted.total() or 1)


def numeric(answer: str, target: str, decimal_comma: bool = False) -> float:
    """Only the last number counts, so that listing many does not score."""
    value = as_number(target, decimal_comma)
    return value is not None and any(rounds_to(each, value) for each in last_number(answer, decimal_comma))


def _rouge(kind: str) -> Callable[[str, str], float]:
    def f_measure(answer: str, target: str) -> float:
        from rouge_score.rouge_scorer import RougeScorer

        return RougeScorer([kind], tokenizer=AnyScript()).score(target, answer)[kind].fmeasure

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

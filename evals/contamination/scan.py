"""One pass over a corpus, and a verdict for each item."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

from ...core import CallContext, SurefootError
from .alignment import Alignment, align
from .candidates import CandidateSearch
from .corpus import Corpus
from .items import Item, Items, words
from .letters import Letters
from .near import near_share
from .paraphrase import ParaphraseJudge
from .report import CorpusSummary, Finding, Verdict, listed
from .stretch import Stretch, blocks
from .verbatim import NgramBaseline, VerbatimSearch, is_checkable

# A copy may take up more characters than its item, as when every line is indented.
_OVERLAP_PER_CHAR = 3
_LEAST_OVERLAP = 2000
_SAMPLE_BLOCKS = 4
_CANDIDATES = 10


class NothingToScan(SurefootError):
    """No word of the corpus could be read, so that "no evidence" would be false comfort."""


@dataclass(frozen=True)
class Sweep:
    """What the pass leaves, all of which grows with the benchmark and not with the corpus."""

    copies: dict[int, Stretch]
    near_copies: dict[int, tuple[float, Stretch]]
    alignments: dict[int, list[Alignment]]
    """For the other items, the passages that share most words with each, best first."""
    sharing_13_words: set[int]


def scan(
    texts: Sequence[str], corpus: Corpus, judge: ParaphraseJudge | None, context: CallContext
) -> tuple[list[Finding], CorpusSummary]:
    """Without a judge, paraphrases are not looked for. What was left unchecked joins the corpus's warnings."""
    items = Items(texts)
    swept = sweep(items, corpus, context)
    found: dict[int, tuple[Verdict, float, Stretch]] = {
        index: ("verbatim", 1, copy) for index, copy in swept.copies.items()
    }
    found |= {index: ("near", *copy) for index, copy in swept.near_copies.items()}
    try:
        pairs = judge.find(items, swept.alignments) if judge else {}
    except SurefootError as error:  # as when offline: the copies that the pass found still stand
        corpus.warnings.append(f"Paraphrases were not looked for. {error}")
        pairs, judge = {}, None
    found |= {index: ("paraphrase", pair.likeness, pair.stretch) for index, pair in pairs.items()}
    findings = []
    for index, text in enumerate(texts):
        fields = {"index": index, "text": text, "shares_13_words": index in swept.sharing_13_words}
        fields["checked"] = is_checkable(items[index])
        if index in found:
            verdict, score, stretch = found[index]
            fields |= {"verdict": verdict, "score": round(score, 3), "source": stretch.passage()}
        findings.append(Finding(**fields))
    summary = CorpusSummary(
        files=corpus.files_read, characters=corpus.characters_read, paraphrases=judge is not None
    )
    corpus.warnings += _unchecked(items)
    return findings, summary


def sweep(items: Items, corpus: Corpus, context: CallContext) -> Sweep:
    wanted = [index for index, item in enumerate(items) if is_checkable(item)]
    if not wanted:
        raise SurefootError(f"No item says enough to be looked for. The first is {items[0].text[:60]!r}.")
    overlap = max(_LEAST_OVERLAP, _OVERLAP_PER_CHAR * max(len(item.text) for item in items))
    phrases = {tuple(words(text)) for item in items for text in (item.text, item.core)}
    lettered = ((block, Letters(block.text)) for block in blocks(corpus.pieces(context, phrases), overlap))
    unread = ((block, letters) for block, letters in lettered if len(letters))
    if not (sample := list(islice(unread, _SAMPLE_BLOCKS))):
        message = f"The corpus is empty: there is no text to read in {', '.join(corpus.roots)}."
        raise NothingToScan(" ".join([message, *corpus.warnings[:3]]))
    verbatim, baseline = VerbatimSearch(items), NgramBaseline(items)
    candidates = CandidateSearch(items, wanted, _CANDIDATES, [letters for _, letters in sample])
    for block, letters in chain(sample, unread):
        verbatim.scan(block, letters)
        baseline.scan(letters)
        candidates.scan(block, letters)
    swept = Sweep(verbatim.found, {}, {}, baseline.flagged())
    # In a benchmark of look-alikes, the copy of one item is no evidence against the others.
    explained = {tuple(items[index].terms) for index in swept.copies}
    for done, index in enumerate(rest := [index for index in wanted if index not in swept.copies]):
        context.raise_if_cancelled()
        context.report("Aligning the nearest passages", done, len(rest))
        aligned = _aligned(items, items[index], candidates.best(index), explained)
        shares = [near_share(items[index], each) for each in aligned]
        if any(shares):
            swept.near_copies[index] = max(shares), aligned[shares.index(max(shares))].stretch
        elif aligned:
            swept.alignments[index] = aligned
    return swept


def _aligned(
    items: Items, item: Item, candidates: Sequence[Stretch], explained: set[tuple[str, ...]]
) -> list[Alignment]:
    distinct = {tuple(each.terms): each for stretch in candidates for each in align(items, item, stretch)}
    kept = [each for terms, each in distinct.items() if terms not in explained]
    return sorted(kept, key=lambda each: -each.fit)


def _unchecked(items: Items) -> list[str]:
    stock = [index for index, item in enumerate(items) if not is_checkable(item)]
    return [f"Not looked for, as any text might hold their few words: {listed(stock)}."] if stock else []

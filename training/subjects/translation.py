"""An encoder-decoder that learns to turn each source into its target."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean

import torch
from tokenizers import Tokenizer

from ...models.cache import KVCache
from ...models.encoder_decoder import EncoderDecoder
from ...retrieval.words import AnyScript
from ..data.sequences import Example, Listed, padded, replying
from ..data.vocabulary import END, SEPARATOR
from ..material import Material
from ..results import Findings
from ..subject import Subject
from .language import new_decoder, own_subject
from .rollouts import Rollout, roll_out

_TEMPLATE = "{{ messages[-1].content | trim }}" + SEPARATOR
_ROWS_AT_ONCE, _SHOWN, _SHOWN_CHARS = 64, 3, 120


def translation_subject(material: Material, tokenizer: Tokenizer) -> Subject:
    recipe, end = material.recipe, tokenizer.get_vocab()[END]
    network = new_decoder(recipe, tokenizer.get_vocab_size())
    assert isinstance(network, EncoderDecoder) and tokenizer.token_to_id(SEPARATOR) == network.separator

    def encoded(pairs: Sequence[tuple[str, ...]]) -> list[Example]:
        sources, targets = (tokenizer.encode_batch_fast(list(texts)) for texts in zip(*pairs, strict=True))
        return [
            replying([*s.ids, network.separator], [*t.ids, end])
            for s, t in zip(sources, targets, strict=True)
        ]

    held_out = encoded(material.held_out_pairs)

    def conclude(_: object) -> Findings:
        batches = (held_out[at : at + _ROWS_AT_ONCE] for at in range(0, len(held_out), _ROWS_AT_ONCE))
        replies = [reply for batch in batches for reply in _translate(network, batch, end)]
        return _scored(material.held_out_pairs, tokenizer.decode_batch(replies))

    trained = Listed(encoded(material.pairs))
    return own_subject(recipe, network, tokenizer, _TEMPLATE, trained, held_out, conclude=conclude)


def _translate(network: EncoderDecoder, rows: Sequence[Example], end: int) -> list[list[int]]:
    """The encoder reads no further than each separator, so the targets stay unseen."""
    cache, rollouts = KVCache(), [Rollout(deque([network.separator])) for _ in rows]
    network.read(torch.from_numpy(padded(rows, 1)[0]).to(network.embedding.weight.device), cache)
    length = min(2 * max(row.scored for row in rows) + 8, network.config.max_positions)
    roll_out(network, rollouts, end, length, 0, cache)
    return [each.replies[0] for each in rollouts]


def _scored(pairs: Sequence[tuple[str, ...]], replies: Sequence[str]) -> Findings:
    from rouge_score.rouge_scorer import RougeScorer
    from sacrebleu.metrics.bleu import BLEU

    targets, rouge = [target for _, target in pairs], RougeScorer(["rougeL"], tokenizer=AnyScript())
    are_right = [reply == target for reply, target in zip(replies, targets, strict=True)]
    metrics = {
        "exact_match": fmean(are_right),
        "bleu": BLEU(effective_order=True).corpus_score(replies, [targets]).score / 100,
        "rouge_l": fmean(
            rouge.score(*each)["rougeL"].fmeasure for each in zip(targets, replies, strict=True)
        ),
    }
    summary = [
        f"On {len(pairs):,} unseen pairs, {metrics['exact_match']:.1%} came out exactly right, "
        f"with a BLEU of {metrics['bleu']:.3f} and a ROUGE-L of {metrics['rouge_l']:.3f}."
    ]
    misses = [place for place, is_right in enumerate(are_right) if not is_right]
    for place in list(dict.fromkeys([*misses[:1], *range(len(pairs))]))[:_SHOWN]:
        source, reply, target = (
            text[:_SHOWN_CHARS] for text in (pairs[place][0], replies[place], targets[place])
        )
        summary.append(f"{source!r} gave {reply!r}{'' if are_right[place] else f', for {target!r}'}.")
    return Findings(metrics=metrics, main="bleu", summary=summary)

"""The three tokenizers. Each is byte-level underneath, so any text can be encoded and none is lost."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from ..spec import TokenizerKind

END = "<|END|>"
SEPARATOR = "<|TARGET|>"

# What may become one token. Digits stay apart, so that a number never seen is no harder to copy.
_WORD = r"\p{N}| ?[\p{L}\p{M}]+| ?[^\s\p{L}\p{M}\p{N}]+|\s+(?!\S)|\s"
_WIDE_CHARACTER = r"[^\x00-\x7f]"
_PIECE = re.compile(r".{1,4000}(?:\Z|(?<=\S)(?=\s))|.{1,4000}", re.DOTALL)
_PIECES_AT_ONCE = 256


def train_tokenizer(
    kind: TokenizerKind, texts: Sequence[str], size: int, controls: Sequence[str] = ()
) -> Tokenizer:
    """A word or a character that is not among the `size` commonest is spelled in bytes."""
    splitter = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_WIDE_CHARACTER if kind == "char" else _WORD), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    size -= 1 + len(controls)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoders.ByteLevel()
    if kind == "bpe":
        trainer = trainers.BpeTrainer(
            vocab_size=size, min_frequency=2, initial_alphabet=alphabet, show_progress=False
        )
        tokenizer.train_from_iterator(texts, trainer)
    else:
        if kind == "char":
            texts = ["".join(re.findall(_WIDE_CHARACTER, text)) for text in texts]
        counts = Counter(unit for text in texts for unit, _ in splitter.pre_tokenize_str(text))
        units = list(dict.fromkeys([*alphabet, *(unit for unit, _ in counts.most_common())]))[:size]
        tokenizer.model = models.BPE({unit: i for i, unit in enumerate(units)}, [], ignore_merges=True)
    tokenizer.add_special_tokens([END, *controls])
    tokenizer.encode_special_tokens = True  # In a corpus they are text.
    return tokenizer


def pieces(text: str) -> Iterator[str]:
    """Cut at the ends of words. Encoded whole, a text takes hundreds of bytes for each character."""
    return (match[0] for match in _PIECE.finditer(text))


def sample(texts: Sequence[str], characters: int) -> list[str]:
    """About this much, from all over the texts."""
    stride = max(1, sum(map(len, texts)) // characters)
    return list(islice((piece for text in texts for piece in pieces(text)), 0, None, stride))


def count_tokens(tokenizer: Tokenizer, texts: Sequence[str]) -> int:
    """Exact for little text, and else estimated from a sample."""
    part = sample(texts, 100_000)
    tokens = sum(map(len, tokenizer.encode_batch_fast(part)))
    return round(tokens * sum(map(len, texts)) / max(1, sum(map(len, part))))


def encode(tokenizer: Tokenizer, texts: Sequence[str]) -> np.ndarray:
    """One stream of ids, with the end token between texts."""
    end, parts = np.array([tokenizer.token_to_id(END)], np.int32), []
    for text in filter(None, texts):
        rest = pieces(text)
        while batch := list(islice(rest, _PIECES_AT_ONCE)):
            parts += [np.array(encoding.ids, np.int32) for encoding in tokenizer.encode_batch_fast(batch)]
        parts.append(end)
    return np.concatenate(parts[:-1])

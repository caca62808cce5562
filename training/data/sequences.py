"""Training sequences in an order that follows from the seed and the step alone, so a run can resume anywhere."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from ...core import CallContext, SurefootError
from ...models.chat import ChatRenderer
from .chats import Chat

UNSCORED = -100


class Example(NamedTuple):
    inputs: np.ndarray
    targets: np.ndarray
    """The token after each input, or UNSCORED."""

    @property
    def scored(self) -> int:
        return int((self.targets != UNSCORED).sum())


class Item(Protocol):
    """What a batch is made of: a sequence, a pair of replies, or a problem to try."""

    @property
    def scored(self) -> int:
        """How many terms it adds to the loss."""
        ...


class Examples(Protocol):
    def __len__(self) -> int: ...

    def get(self, index: int, shift: int) -> Item:
        """`shift` is a random number, drawn anew for each pass over the data."""
        ...


@dataclass(frozen=True)
class Windows:
    """A stream of tokens, cut at other places in each pass."""

    stream: np.ndarray
    size: int

    def __len__(self) -> int:
        return max(1, len(self.stream) // self.size - 1)

    def get(self, index: int, shift: int) -> Example:
        spare = max(1, len(self.stream) - len(self) * self.size)
        return window(self.stream, shift % spare + index * self.size, self.size)


@dataclass(frozen=True)
class Listed:
    examples: Sequence[Item]

    def __len__(self) -> int:
        return len(self.examples)

    def get(self, index: int, shift: int) -> Item:
        return self.examples[index]


def window(stream: np.ndarray, start: int, size: int) -> Example:
    tokens = stream[start : start + size + 1]
    return Example(tokens[:-1], tokens[1:])


def tiled(stream: np.ndarray, size: int) -> list[Example]:
    """Windows that score every token after the first exactly once."""
    return [window(stream, start, size) for start in range(0, len(stream) - 1, size)]


def masked(ids: Sequence[int], mask: Sequence[bool]) -> Example:
    """With a loss on each token that the mask marks."""
    tokens = np.array(ids, np.int32)
    return Example(tokens[:-1], np.where(mask[1 : len(tokens)], tokens[1:], UNSCORED))


def replying(prompt: Sequence[int], reply: Sequence[int]) -> Example:
    return masked([*prompt, *reply], [False] * len(prompt) + [True] * len(reply))


def encode_chats(
    chats: Sequence[Chat], renderer: ChatRenderer, size: int, context: CallContext
) -> list[Example]:
    """What goes past `size` tokens is cut off, and a conversation with no reply before that is left out."""
    examples = []
    for done, chat in enumerate(chats):
        context.raise_if_cancelled()
        if done % 100 == 0:
            context.report("Encoding the conversations", done, len(chats))
        for ids, mask in renderer.encode_replies(chat.messages, chat.tools, chat.unscored):
            if scored := np.flatnonzero(mask[1 : size + 1]).tolist():
                examples.append(masked(ids[: scored[-1] + 2], mask))
    if not examples:
        raise SurefootError(f"No reply begins within the context of {size} tokens. Raise the context.")
    return examples


def batch_at(examples: Examples, step: int, size: int, seed: int) -> list[Item]:
    """Each pass takes every example once. Steps count from 1."""
    batch = []
    for place in range((step - 1) * size, step * size):
        epoch, within = divmod(place, len(examples))
        order, shift = _shuffled(len(examples), epoch, seed)
        batch.append(examples.get(int(order[within]), shift))
    return batch


@lru_cache(maxsize=1)
def _shuffled(count: int, epoch: int, seed: int) -> tuple[np.ndarray, int]:
    random = np.random.default_rng([seed, epoch])
    return random.permutation(count), int(random.integers(2**31))


def count_scored(examples: Iterable[Item]) -> int:
    return sum(example.scored for example in examples)


def padded(examples: Sequence[Example], multiple: int) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and targets, [rows, time]. Padding follows the text, so causal attention needs no mask for it."""
    length = -(-max(len(example.inputs) for example in examples) // multiple) * multiple
    inputs = np.zeros((len(examples), length), np.int64)
    targets = np.full_like(inputs, UNSCORED)
    for row, example in enumerate(examples):
        inputs[row, : len(example.inputs)], targets[row, : len(example.inputs)] = example
    return inputs, targets

"""A spec's data, read, split and checked. All that can be wrong with it shows here, before torch is loaded."""

import json
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import TypeVar

from tokenizers import Tokenizer

from ..core import CallContext, SurefootError
from .data import made_up
from .data.calculator_chats import CONTROLS, TOKENS_IN_A_TURN, calculator_chats
from .data.chats import Chat, read_chat_files
from .data.corpus import Corpus, Document, digest, read_corpus
from .data.pairs import Pair, Preference, read_pair_files
from .data.vocabulary import SEPARATOR, count_tokens, sample, train_tokenizer
from .data.words import CHUNK_WORDS, vocabulary_of
from .manifest import Source, read_manifest
from .recipe import USUAL, Recipe
from .spec import TrainSpec

Key = TypeVar("Key", bound=Hashable)

MAX_PAIR_TOKENS = 2048

_TOKENIZER_SAMPLE_CHARS = 5_000_000
_FEWEST_TOKENS = 256
_FEWEST_ITEMS, _FEWEST_WORDS = 4, 20
_MOST_HELD_OUT_CHATS = 200
_TOOL_MODEL_VOCABULARY = 704
_TOOL_MODEL_TURNS = 40_000
_TEMPLATE_TOKENS = 35
_CHARS_IN_A_TOKEN, _FEWEST_CHARS_IN_A_TOKEN = 3.5, 2


@dataclass(frozen=True)
class Material:
    recipe: Recipe
    tokens: int
    """About how many there are to train on."""
    sequence_length: int
    """About how many are in one sequence."""
    tokenizer: Tokenizer | None = None
    """None where the base model brings its own."""
    documents: list[Document] = field(default_factory=list)
    chats: list[Chat] = field(default_factory=list)
    held_out_chats: list[Chat] = field(default_factory=list)
    pairs: made_up.Items = field(default_factory=list)
    """Each a source and its target, or a prompt with its chosen and its rejected reply."""
    held_out_pairs: made_up.Items = field(default_factory=list)
    words: dict[str, int] = field(default_factory=dict)
    """For word vectors, each word's count."""
    sources: list[Source] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)


def gather(spec: TrainSpec, context: CallContext) -> Material:
    match spec.kind:
        case "pretrain" | "scaling-law":
            return _text(spec, context)
        case "word-vectors":
            return _words(spec, context)
        case "recall":
            return _recall(spec)
        case "encoder-decoder":
            return _translations(spec)
        case "tool-model" | "grpo":
            return _calculator(spec)
        case "reward-model" | "dpo":
            return _preferences(spec)
    return _conversations(spec)


def _text(spec: TrainSpec, context: CallContext) -> Material:
    corpus, window = read_corpus(spec.data, context), spec.context or USUAL[spec.kind].context
    texts = [document.trained for document in corpus.documents]
    context.report("Training the tokenizer")
    tokenizer = _tokenizer(spec, texts)
    if (tokens := count_tokens(tokenizer, texts)) < (needed := max(2 * window + 1, _FEWEST_TOKENS)):
        raise SurefootError(
            f"The data is too short: it has {tokens:,} tokens to train on, "
            f"and a context of {window:,} needs at least {needed:,}. Add more text."
        )
    recipe, sources = Recipe.of(spec, tokens / window), _sources(corpus)
    return Material(
        recipe, tokens, window, tokenizer, corpus.documents, sources=sources, skipped=corpus.skipped
    )


def _tokenizer(spec: TrainSpec, texts: Sequence[str], controls: Sequence[str] = ()) -> Tokenizer:
    # A token seen only a few times would keep the embedding that it began with.
    size = spec.vocab_size or min(
        max(sum(map(len, texts)) // 100, 512), 2048 if spec.tokenizer == "bpe" else 4096
    )
    return train_tokenizer(spec.tokenizer, sample(texts, _TOKENIZER_SAMPLE_CHARS), size, controls)


def _sources(corpus: Corpus) -> list[Source]:
    return [
        Source(path=str(d.path), sha256=digest(d.text), characters=len(d.text), trained_characters=d.split)
        for d in corpus.documents
    ]


def _words(spec: TrainSpec, context: CallContext) -> Material:
    corpus = read_corpus(spec.data, context)
    words = vocabulary_of((document.trained for document in corpus.documents), spec.vocab_size)
    if len(words) < _FEWEST_WORDS:
        raise SurefootError(
            f"The data is too short: {len(words)} of its words come more than once, "
            f"and word vectors need {_FEWEST_WORDS}. Add more text."
        )
    count = sum(words.values())
    recipe, sources = Recipe.of(spec, count / CHUNK_WORDS), _sources(corpus)
    return Material(
        recipe,
        count,
        CHUNK_WORDS,
        documents=corpus.documents,
        words=words,
        sources=sources,
        skipped=corpus.skipped,
    )


def _recall(spec: TrainSpec) -> Material:
    recipe = Recipe.of(spec)
    return Material(recipe, 0, recipe.context, train_tokenizer("char", [], 300))


def _translations(spec: TrainSpec) -> Material:
    (pairs, held_out), sources = _read_pairs(spec, Pair) if spec.data else (made_up.dates(spec.seed), [])
    tokenizer = _tokenizer(spec, [text for pair in pairs for text in pair], [SEPARATOR])
    encoded = tokenizer.encode_batch_fast([*pairs, *held_out])
    lengths = [len(each) + 2 for each in encoded]  # with the separator and the end
    if (longest := max(lengths)) > (limit := spec.context or MAX_PAIR_TOKENS):
        source = [*pairs, *held_out][lengths.index(longest)][0]
        raise SurefootError(
            f"The pair that begins {source[:40]!r} has {longest:,} tokens, and the context holds {limit:,}. "
            "Shorten it, or raise the context."
        )
    # Nothing is padded to the context, and a request may hold half of it.
    context = spec.context or max(4 * longest, 256)
    recipe = Recipe.of(spec.model_copy(update={"context": context}), len(pairs))
    # A batch is as long as its longest pair.
    usual = sorted(lengths)[len(lengths) * recipe.batch_size // (recipe.batch_size + 1)]
    return Material(
        recipe, sum(lengths), usual, tokenizer, pairs=pairs, held_out_pairs=held_out, sources=sources
    )


def _preferences(spec: TrainSpec) -> Material:
    (pairs, held_out), sources = (
        _read_pairs(spec, Preference) if spec.data else (made_up.preferences(spec.seed), [])
    )
    sizes = [len(prompt) + max(map(len, replies)) for prompt, *replies in [*pairs, *held_out]]
    recipe = Recipe.of(_roomy(spec, max(sizes)), len(pairs))
    length = round(2 * (sum(sizes) / len(sizes) / _CHARS_IN_A_TOKEN + _TEMPLATE_TOKENS))
    return Material(
        recipe, length * len(pairs), length, pairs=pairs, held_out_pairs=held_out, sources=sources
    )


def _read_pairs(
    spec: TrainSpec, shape: type[Pair | Preference]
) -> tuple[tuple[made_up.Items, made_up.Items], list[Source]]:
    """Those with the same source or prompt fall on one side of the split."""
    files = read_pair_files(spec.data, shape)
    entries = [entry for file in files for entry in file.entries]
    held_out = _held_out([entry.texts[0] for entry in entries], f"{next(iter(shape.model_fields))}s")
    sources = []
    for file in files:
        rows = (entry.row for entry in file.entries if entry.texts[0] in held_out)
        sources.append(
            _by_line(file.path, file.text, [n for r in rows for n in range(r.first_line, r.last_line + 1)])
        )
    trained, kept = ([e.texts for e in entries if (e.texts[0] in held_out) == side] for side in (False, True))
    return (trained, kept), sources


def _held_out(keys: Collection[Key], noun: str) -> set[Key]:
    """The split is the same for every seed."""
    distinct = list(dict.fromkeys(keys))
    if len(distinct) < _FEWEST_ITEMS:
        raise SurefootError(
            f"The data is too short: it has {len(distinct)} different {noun}, "
            f"and training needs at least {_FEWEST_ITEMS}."
        )
    return set(Random(0).sample(distinct, min(max(len(distinct) // 10, 1), _MOST_HELD_OUT_CHATS)))


def _by_line(path: Path, text: str, held_out: Sequence[int]) -> Source:
    size = len(text)
    return Source(
        path=str(path),
        sha256=digest(text),
        characters=size,
        trained_characters=size,
        held_out_lines=tuple(held_out),
    )


def _roomy(spec: TrainSpec, longest_characters: int) -> TrainSpec:
    """Nothing is padded to the context, so room to spare costs nothing, and it keeps late replies from being cut."""
    needed = -(-longest_characters // _FEWEST_CHARS_IN_A_TOKEN // 1024) * 1024
    return spec.model_copy(
        update={"context": spec.context or min(max(USUAL[spec.kind].context, needed), 2**20)}
    )


def _calculator(spec: TrainSpec) -> Material:
    """The conversations to train on are left for `tool_model_chats`, since they take seconds to make."""
    recipe = Recipe.of(spec)
    if recipe.context < 2 * TOKENS_IN_A_TURN:
        raise SurefootError(f"A tool model needs a context of at least {2 * TOKENS_IN_A_TURN} tokens.")
    if spec.base_model:
        tokenizer = _tool_models_tokenizer(Path(spec.base_model))
    else:
        texts = [
            text for chat in calculator_chats(500, USUAL[spec.kind].context, 0) for text in _as_shown(chat)
        ]
        tokenizer = train_tokenizer(
            spec.tokenizer, texts, spec.vocab_size or _TOOL_MODEL_VOCABULARY, CONTROLS
        )
    length = TOKENS_IN_A_TURN if spec.kind == "grpo" else recipe.context
    return Material(recipe, _TOOL_MODEL_TURNS * TOKENS_IN_A_TURN, length, tokenizer)


def _tool_models_tokenizer(checkpoint: Path) -> Tokenizer:
    if not ((manifest := read_manifest(checkpoint)) and manifest.task in ("tool-model", "grpo")):
        raise SurefootError(
            f"The base_model must be a checkpoint of the task tool-model, and {checkpoint} is not."
        )
    return Tokenizer.from_file(str(checkpoint / "tokenizer.json"))


def tool_model_chat_count(recipe: Recipe) -> int:
    return min(recipe.steps * recipe.batch_size, _TOOL_MODEL_TURNS * TOKENS_IN_A_TURN // recipe.context + 1)


def tool_model_chats(recipe: Recipe) -> tuple[list[Chat], list[Chat]]:
    """Those to train on, and those held out."""
    count = tool_model_chat_count(recipe)
    held_out = min(count // 10 + 1, _MOST_HELD_OUT_CHATS)
    chats = calculator_chats(count + held_out, recipe.context, recipe.seed)
    return chats[:count], chats[count:]


def _as_shown(chat: Chat) -> list[str]:
    texts = [f" {spec.name}" for spec in chat.tools]
    for message in chat.messages:
        if message.role == "assistant":
            calls = ({"name": call.name, "arguments": call.arguments} for call in message.calls)
            texts += [message.text, *map(json.dumps, calls)]
        else:
            texts.append(f" {message.text.lower() if message.role == 'user' else message.text}")
    return texts


def _conversations(spec: TrainSpec) -> Material:
    files = read_chat_files(spec.data)
    lines = {(file.path, number): chat for file in files for number, chat in file.chats.items()}
    keys = {place: digest(chat.as_line()) for place, chat in lines.items()}  # Copies fall on one side.
    held_out = _held_out(keys.values(), "conversations")
    chats = [chat for place, chat in lines.items() if keys[place] not in held_out]
    sources = [
        _by_line(
            file.path, file.text, [number for number in file.chats if keys[file.path, number] in held_out]
        )
        for file in files
    ]
    recipe = Recipe.of(_roomy(spec, max(len(chat.as_line()) for chat in lines.values())), len(chats))
    tokens = round(sum(len(chat.as_line()) for chat in chats) / _CHARS_IN_A_TOKEN)
    return Material(
        recipe,
        tokens,
        min(tokens // len(chats), recipe.context),
        chats=chats,
        held_out_chats=[chat for place, chat in lines.items() if keys[place] in held_out],
        sources=sources,
    )

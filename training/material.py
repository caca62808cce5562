"""A spec's data, read, split and checked. All that can be wrong with it shows here, before torch is loaded."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tokenizers import Tokenizer

from ..core import CallContext, SurefootError
from .calculator_chats import CONTROLS, TOKENS_IN_A_TURN, calculator_chats
from .chats import Chat, read_chat_files
from .corpus import Document, digest, read_corpus
from .manifest import Source
from .recipe import CONTEXTS, Recipe
from .spec import TrainSpec
from .vocabulary import count_tokens, sample, train_tokenizer

_TOKENIZER_SAMPLE_CHARS = 5_000_000
_FEWEST_TOKENS = 256
_FEWEST_CHATS = 4
_MOST_HELD_OUT_CHATS = 200
_TOOL_MODEL_VOCABULARY = 704
_TOOL_MODEL_TURNS = 40_000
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
    sources: list[Source] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)


def gather(spec: TrainSpec, context: CallContext) -> Material:
    match spec.task:
        case "pretrain":
            return _text(spec, context)
        case "tool-model":
            return _calculator(spec)
    return _conversations(spec)


def _text(spec: TrainSpec, context: CallContext) -> Material:
    corpus, window = read_corpus(spec.data, context), spec.context or CONTEXTS["pretrain"]
    texts = [document.trained for document in corpus.documents]
    context.report("Training the tokenizer")
    # A token seen only a few times would keep the embedding that it began with.
    size = spec.vocab_size or min(
        max(sum(map(len, texts)) // 100, 512), 2048 if spec.tokenizer == "bpe" else 4096
    )
    tokenizer = train_tokenizer(spec.tokenizer, sample(texts, _TOKENIZER_SAMPLE_CHARS), size)
    if (tokens := count_tokens(tokenizer, texts)) < (needed := max(2 * window + 1, _FEWEST_TOKENS)):
        raise SurefootError(
            f"The data is too short: it has {tokens:,} tokens to train on, "
            f"and a context of {window:,} needs at least {needed:,}. Add more text."
        )
    sources = [
        Source(path=str(d.path), sha256=digest(d.text), characters=len(d.text), trained_characters=d.split)
        for d in corpus.documents
    ]
    recipe = Recipe.of(spec, tokens / window)
    return Material(
        recipe, tokens, window, tokenizer, corpus.documents, sources=sources, skipped=corpus.skipped
    )


def _calculator(spec: TrainSpec) -> Material:
    """The conversations to train on are left for `tool_model_chats`, since they take seconds to make."""
    recipe = Recipe.of(spec)
    if recipe.context < 2 * TOKENS_IN_A_TURN:
        raise SurefootError(f"A tool model needs a context of at least {2 * TOKENS_IN_A_TURN} tokens.")
    texts = [text for chat in calculator_chats(500, CONTEXTS[spec.task], 0) for text in _as_shown(chat)]
    tokenizer = train_tokenizer(spec.tokenizer, texts, spec.vocab_size or _TOOL_MODEL_VOCABULARY, CONTROLS)
    return Material(recipe, _TOOL_MODEL_TURNS * TOKENS_IN_A_TURN, recipe.context, tokenizer)


def tool_model_chats(recipe: Recipe) -> tuple[list[Chat], list[Chat]]:
    """Those to train on, and those held out."""
    count = min(recipe.steps * recipe.batch_size, _TOOL_MODEL_TURNS * TOKENS_IN_A_TURN // recipe.context + 1)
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
    # Copies fall on one side of the split, which is the same for every seed.
    keys = {place: digest(chat.as_line()) for place, chat in lines.items()}
    distinct = list(dict.fromkeys(keys.values()))
    if len(distinct) < _FEWEST_CHATS:
        raise SurefootError(
            f"The data is too short: it has {len(distinct)} different conversations, "
            f"and finetuning needs at least {_FEWEST_CHATS}."
        )
    held_out = set(Random(0).sample(distinct, min(max(len(distinct) // 10, 1), _MOST_HELD_OUT_CHATS)))
    chats = [chat for place, chat in lines.items() if keys[place] not in held_out]
    sources = [
        Source(
            path=str(file.path),
            sha256=digest(file.text),
            characters=len(file.text),
            trained_characters=len(file.text),
            held_out_lines=tuple(number for number in file.chats if keys[file.path, number] in held_out),
        )
        for file in files
    ]
    # Nothing is padded to the context, so room to spare costs nothing, and it keeps late replies from being cut.
    longest = max(len(chat.as_line()) for chat in lines.values()) // _FEWEST_CHARS_IN_A_TOKEN
    context = spec.context or min(max(CONTEXTS["finetune"], -(-longest // 1024) * 1024), 2**20)
    recipe = Recipe.of(spec.model_copy(update={"context": context}), len(chats))
    tokens = round(sum(len(chat.as_line()) for chat in chats) / _CHARS_IN_A_TOKEN)
    return Material(
        recipe,
        tokens,
        min(tokens // len(chats), recipe.context),
        chats=chats,
        held_out_chats=[chat for place, chat in lines.items() if keys[place] in held_out],
        sources=sources,
    )

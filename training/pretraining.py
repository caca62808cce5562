"""The built-in decoder from random weights, to learn text or to use the calculator."""

import json
import math
from functools import partial
from typing import Any

from tokenizers import Tokenizer
from torch import Tensor, nn

from ..core import CallContext, SurefootError
from ..core.hub import quiet_transformers
from ..models.chat import ChatRenderer
from ..models.decoder import Decoder
from ..models.weights import hub_weights
from .calculator_chats import CHAT_TEMPLATE
from .material import Material, tool_model_chats
from .recipe import Recipe
from .sequences import Conversations, Example, Examples, Windows, encode_chats, tiled
from .subject import Subject
from .vocabulary import END, encode

# A model of plain text knows no roles, and goes on from what was said.
_TEXT_TEMPLATE = "{% for m in messages %}{{ m.content }}{{ '' if loop.last else '\\n' }}{% endfor %}"


class _Network(nn.Module):
    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, tokens: Tensor, scored: Tensor) -> Tensor:
        return self.decoder.head(self.decoder.norm(self.decoder.hidden(tokens)[scored]))


def new_subject(material: Material, tokenizer: Tokenizer, context: CallContext) -> Subject:
    recipe, is_text = material.recipe, material.recipe.task == "pretrain"
    decoder = new_decoder(recipe, tokenizer.get_vocab_size())
    examples, held_out = _text(material, tokenizer) if is_text else _chats(recipe, tokenizer, context)
    end = {"eos_token_id": tokenizer.token_to_id(END)}
    settings: dict[str, Any] = {
        "config.json": decoder.config.to_hub() | end | {"bos_token_id": None},
        "generation_config.json": end,
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "eos_token": END,
            "model_max_length": recipe.context,
            "chat_template": _TEXT_TEMPLATE if is_text else CHAT_TEMPLATE,
        },
    }
    files = {name: json.dumps(value, indent=2).encode() for name, value in settings.items()}
    files["tokenizer.json"] = tokenizer.to_str().encode()
    return Subject(
        _Network(decoder), examples, held_out, files, partial(hub_weights, decoder), recipe.batch_size
    )


def new_decoder(recipe: Recipe, vocab_size: int) -> Decoder:
    decoder = Decoder(recipe.decoder_config(vocab_size), recipe.dropout)
    for name, weight in decoder.named_parameters():
        if weight.ndim == 2:
            nn.init.normal_(weight, std=_deviation(recipe, name, weight.shape[1]))
    return decoder


def _deviation(recipe: Recipe, name: str, inputs: int) -> float:
    small = math.sqrt(0.4 / recipe.width)  # About GPT-2's 0.02 at its width, and more for a narrower model.
    if not name.startswith("blocks."):
        return small  # The embedding is also the head, which should begin undecided.
    if recipe.init != "small":
        return math.sqrt((2 if recipe.init == "he" else 1) / inputs)
    # Each block adds to the residual stream twice, and the sum should not grow with depth.
    adds_to_stream = name.endswith((".output.weight", ".down.weight"))
    return small / (math.sqrt(2 * recipe.layers) if adds_to_stream else 1)


def _text(material: Material, tokenizer: Tokenizer) -> tuple[Examples, list[Example]]:
    size = material.recipe.context
    trained = encode(tokenizer, [document.trained for document in material.documents])
    held_out = tiled(encode(tokenizer, [document.held_out for document in material.documents]), size)
    if not held_out:
        raise SurefootError("The data is too short: its last tenth is a single token.")
    return Windows(trained, size), held_out


def _chats(recipe: Recipe, tokenizer: Tokenizer, context: CallContext) -> tuple[Examples, list[Example]]:
    context.report("Writing the conversations")
    wrapped = quiet_transformers().PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(tokenizer.to_str()), eos_token=END, chat_template=CHAT_TEMPLATE
    )
    renderer = ChatRenderer(wrapped, [wrapped.eos_token_id])
    trained, held_out = (
        encode_chats(chats, renderer, recipe.context, context) for chats in tool_model_chats(recipe)
    )
    return Conversations(trained), held_out

"""A network from random weights, and the subject of learning text with it."""

import json
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from ...core import SurefootError
from ...models.decoder import Decoder
from ...models.weights import build_network, hub_weights
from ..data.sequences import Examples, Item, Windows, tiled
from ..data.vocabulary import END, encode
from ..material import Material
from ..objectives import NextToken
from ..recipe import Recipe
from ..results import Findings
from ..subject import Subject
from .reach import gradient_reach, reach_plot

# A model of plain text knows no roles, and goes on from what was said.
TEXT_TEMPLATE = "{% for m in messages %}{{ m.content }}{{ '' if loop.last else '\\n' }}{% endfor %}"
_FORGET_BIAS = 3  # An LSTM then keeps 95% of its cell at each step, until it learns otherwise.
_REACH_ROWS = 8


class _Network(nn.Module):
    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, tokens: Tensor, scored: Tensor) -> Tensor:
        return self.decoder.head(self.decoder.norm(self.decoder.hidden(tokens)[scored]))


def text_subject(material: Material, tokenizer: Tokenizer) -> Subject:
    recipe, size = material.recipe, material.recipe.context
    trained = encode(tokenizer, [document.trained for document in material.documents])
    held_out = tiled(encode(tokenizer, [document.held_out for document in material.documents]), size)
    if not held_out:
        raise SurefootError("The data is too short: its last tenth is a single token.")
    decoder = new_decoder(recipe, tokenizer.get_vocab_size())
    rows = held_out[:-1][: min(_REACH_ROWS, recipe.batch_size)] or held_out  # The last may be short.

    def conclude(_: object) -> Findings:
        return Findings(plots=[reach_plot("after training", gradient_reach(decoder, rows))])

    return own_subject(
        recipe, decoder, tokenizer, TEXT_TEMPLATE, Windows(trained, size), held_out, conclude=conclude
    )


def own_subject(
    recipe: Recipe,
    decoder: Decoder,
    tokenizer: Tokenizer,
    template: str,
    examples: Examples,
    held_out: Sequence[Item],
    **options: Any,
) -> Subject:
    """Of a network that is built here, all of whose weights learn."""
    end = {"eos_token_id": tokenizer.token_to_id(END)}
    settings: dict[str, Any] = {
        "config.json": decoder.config.to_hub() | end | {"bos_token_id": None},
        "generation_config.json": end,
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "eos_token": END,
            "model_max_length": recipe.context,
            "chat_template": template,
        },
    }
    files = {name: json.dumps(value, indent=2).encode() for name, value in settings.items()}
    files["tokenizer.json"] = tokenizer.to_str().encode()
    usual = {"objective": NextToken(recipe.label_smoothing), "rows_at_once": recipe.batch_size}
    options = usual | {"layers": [*getattr(decoder, "encoder", ()), *decoder.blocks]} | options
    return Subject(_Network(decoder), examples, held_out, files, partial(hub_weights, decoder), **options)


@torch.no_grad()
def new_decoder(recipe: Recipe, vocab_size: int) -> Decoder:
    """A recurrent cell keeps torch's own initialisation, unless the recipe names one."""
    decoder = build_network(recipe.decoder_config(vocab_size), recipe.dropout)
    for name, weight in decoder.named_parameters():
        if weight.ndim == 2 and not (".cell." in name and recipe.init == "small"):
            nn.init.normal_(weight, std=_deviation(recipe, name, weight.shape[1]))
        elif ".bias_hh" in name and recipe.architecture == "lstm":
            weight.chunk(4)[1].add_(_FORGET_BIAS)
    return decoder


def _deviation(recipe: Recipe, name: str, inputs: int) -> float:
    small = math.sqrt(0.4 / recipe.width)  # About GPT-2's 0.02 at its width, and more for a narrower model.
    if "embedding" in name:
        return small  # The embedding is also the head, which should begin undecided.
    if recipe.init != "small":
        return math.sqrt((2 if recipe.init == "he" else 1) / inputs)
    # Each block adds to the residual stream twice, and the sum should not grow with depth.
    adds_to_stream = name.endswith((".output.weight", ".down.weight"))
    return small / (math.sqrt(2 * recipe.layers) if adds_to_stream else 1)

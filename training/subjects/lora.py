"""LoRA on a transformers model. The checkpoint holds merged weights, so it loads as any other model does."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from ...core import CallContext
from ...models import load_model
from ...models.backends import TransformersBackend
from ...models.chat import TAUGHT_CALLING, TAUGHT_EXAMPLES
from ...models.local import LocalModel
from ..data.chats import teaches_when_to_call
from ..data.sequences import Item, Listed, encode_chats
from ..material import Material
from ..objectives import NextToken
from ..recipe import Recipe
from ..subject import Subject

# oneDNN builds its kernels anew for each length.
_PAD_TO = 16


class Tuned(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, scored: Tensor) -> Tensor:
        # The head is a fifth of a small model, and most places of a conversation have no loss.
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, inputs: inputs[0][scored][None]):
            return self.model(input_ids=tokens, use_cache=False).logits[0]


def chat_subject(material: Material, precision: str, context: CallContext) -> Subject:
    base = load_base(material.recipe, precision, context)
    trained, held_out = (
        encode_chats(chats, base.renderer, base.context_window, context)
        for chats in (material.chats, material.held_out_chats)
    )
    settings = base.renderer.tokenizer.init_kwargs
    if teaches_when_to_call(material.chats):
        settings[TAUGHT_CALLING] = True
    if learned := {chat.without_examples for chat in material.chats if chat.without_examples}:
        settings[TAUGHT_EXAMPLES] = sorted({*learned, *settings.get(TAUGHT_EXAMPLES, ())})
    return lora_subject(
        material.recipe, base, trained, held_out, objective=NextToken(material.recipe.label_smoothing)
    )


def load_base(recipe: Recipe, precision: Any, context: CallContext) -> LocalModel:
    name = f"hf:{recipe.base_source}"
    base = load_model(name, device="cpu", precision=precision, context_window=recipe.context, context=context)
    assert isinstance(base, LocalModel)
    return base


def network_of(base: LocalModel) -> Any:
    assert isinstance(base.backend, TransformersBackend)
    return base.backend.model


def lora_subject(
    recipe: Recipe, base: LocalModel, trained: Sequence[Item], held_out: Sequence[Item], **options: Any
) -> Subject:
    model = network_of(base)
    files = _described(model, base.renderer.tokenizer)
    adapters = LoraConfig(
        r=recipe.lora_rank,
        lora_alpha=recipe.lora_rank,
        lora_dropout=recipe.dropout,
        target_modules="all-linear",
    )
    network = Tuned(get_peft_model(model, adapters))
    pad_to = _PAD_TO if base.context_window % _PAD_TO == 0 else 1
    layers = list(getattr(model.base_model, "layers", ()))
    return Subject(
        network,
        Listed(trained),
        held_out,
        files,
        lambda: _merged(model),
        pad_to=pad_to,
        layers=layers,
        **options,
    )


def _described(model: Any, tokenizer: Any) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        for part in (model.config, model.generation_config, tokenizer):
            part.save_pretrained(folder)
        return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


@torch.no_grad()
def _merged(model: nn.Module) -> dict[str, Tensor]:
    """Merging in place and undoing it would round the frozen weights, and so change the run."""
    layers: dict[str, Any] = {
        name: each for name, each in model.named_modules() if isinstance(each, LoraLayer)
    }
    tied = dict(model.named_parameters(remove_duplicate=False)).keys() - dict(model.named_parameters()).keys()
    weights = {}
    for name, value in model.state_dict().items():
        layer, _, kind = name.partition(".base_layer.")
        if kind == "weight":
            value = (value + layers[layer].get_delta_weight("default")).to(value.dtype)
        if ".lora_" not in name and name not in tied:
            weights[name.replace(".base_layer.", ".")] = value.cpu().contiguous()
    return weights

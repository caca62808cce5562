"""LoRA on a transformers model. The checkpoint holds merged weights, so it loads as any other model does."""

import tempfile
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from ..core import CallContext
from ..models import load_model
from ..models.backends import TransformersBackend
from ..models.chat import TAUGHT_CALLING
from ..models.local import LocalModel
from .chats import teaches_when_to_call
from .material import Material
from .sequences import Conversations, encode_chats
from .subject import Subject

# oneDNN builds its kernels anew for each length.
_PAD_TO = 16


class _Network(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, scored: Tensor) -> Tensor:
        # The head is a fifth of a small model, and most places of a conversation have no loss.
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, inputs: inputs[0][scored][None]):
            return self.model(input_ids=tokens, use_cache=False).logits[0]


def lora_subject(material: Material, precision: Any, context: CallContext) -> Subject:
    recipe = material.recipe
    base = load_model(
        f"hf:{recipe.base_source}",
        device="cpu",
        precision=precision,
        context_window=recipe.context,
        context=context,
    )
    assert isinstance(base, LocalModel) and isinstance(base.backend, TransformersBackend)
    trained, held_out = (
        encode_chats(chats, base.renderer, base.context_window, context)
        for chats in (material.chats, material.held_out_chats)
    )
    model = base.backend.model
    if teaches_when_to_call(material.chats):
        base.renderer.tokenizer.init_kwargs[TAUGHT_CALLING] = True
    files = _described(model, base.renderer.tokenizer)
    adapters = LoraConfig(
        r=recipe.lora_rank,
        lora_alpha=recipe.lora_rank,
        lora_dropout=recipe.dropout,
        target_modules="all-linear",
    )
    network = _Network(get_peft_model(model, adapters))
    pad_to = _PAD_TO if base.context_window % _PAD_TO == 0 else 1
    return Subject(network, Conversations(trained), held_out, files, lambda: _merged(model), 1, pad_to)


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

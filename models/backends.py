"""Token ids and a cache in, logits out: all that the engine asks of a network."""

import inspect
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from .cache import KVCache
from .decoder import Decoder


class Backend(Protocol):
    vocab_size: int
    rewinds: bool
    """Whether a cache can drop its last tokens. A recurrent state or a sliding window cannot."""

    def new_cache(self) -> Any: ...

    def rewind(self, cache: Any, length: int) -> None: ...

    def forward(self, tokens: Sequence[int], cache: Any, keep: int) -> Tensor:
        """Append `tokens` to the cache, and return fp32 logits [keep, vocab] on the CPU for the last of them."""
        ...


class DecoderBackend:
    rewinds = True

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.vocab_size = decoder.config.vocab_size

    def new_cache(self) -> KVCache:
        return KVCache()

    def rewind(self, cache: KVCache, length: int) -> None:
        cache.length = length

    @torch.inference_mode()
    def forward(self, tokens: Sequence[int], cache: KVCache, keep: int) -> Tensor:
        batch = torch.tensor([tokens], device=self.decoder.norm.weight.device)
        return self.decoder(batch, cache, keep)[0].float().cpu()


class _TransformersCache:
    """Each architecture makes its own kind of cache on the first pass."""

    def __init__(self) -> None:
        self.state: Any = None
        self.tokens: list[int] = []


class TransformersBackend:
    def __init__(self, model: Any) -> None:
        from transformers.cache_utils import DynamicLayer

        self.model = model.eval()
        self._limits_logits = "logits_to_keep" in inspect.signature(model.forward).parameters
        probe = self.new_cache()
        self.rewinds = False
        self.vocab_size = self.forward([0], probe, 1).shape[-1]
        layers = getattr(probe.state, "layers", None)
        self.rewinds = bool(layers) and all(type(layer) is DynamicLayer for layer in layers)

    def new_cache(self) -> _TransformersCache:
        return _TransformersCache()

    def rewind(self, cache: _TransformersCache, length: int) -> None:
        if dropped := len(cache.tokens) - length:
            cache.state.crop(-dropped)
            del cache.tokens[length:]

    @torch.inference_mode()
    def forward(self, tokens: Sequence[int], cache: _TransformersCache, keep: int) -> Tensor:
        cache.tokens += tokens
        options: dict[str, Any] = {"logits_to_keep": keep} if self._limits_logits else {}
        # A recurrent state is only sure to continue by one token. Without a state, all tokens are read again.
        if cache.state is not None and (self.rewinds or len(tokens) == 1):
            options["past_key_values"] = cache.state
        else:
            tokens = cache.tokens
        output = self.model(torch.tensor([tokens], device=self.model.device), use_cache=True, **options)
        cache.state = output.get("past_key_values")
        return output.logits[0, -keep:].float().cpu()

"""Token ids and a cache in, logits out: all that the engine asks of a network."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

from .cache import KVCache
from .decoder import Decoder

# What transformers calls a model's cache depends on its version and on the architecture.
_STATE_NAMES = ("cache", "past_key_values", "cache_params")


class Backend(Protocol):
    vocab_size: int
    rewinds: bool
    """Whether a cache can drop its last tokens. A recurrent state cannot."""

    def new_cache(self) -> Any: ...

    def rewind(self, cache: Any, length: int) -> None: ...

    def forward(self, tokens: Sequence[int], cache: Any, keep: int) -> Tensor:
        """Append `tokens` to the cache, and return fp32 logits [keep, vocab] on the CPU for the last of them.

        With `keep` 0, the result is not read.
        """
        ...


@runtime_checkable
class SharingBackend(Protocol):
    """What more a back end offers if its caches share their beginnings, and its callers their passes."""

    batch_size: int

    @property
    def spare_rows(self) -> int:
        """How many more tokens a pass can now take at almost no cost."""
        ...

    def count_known(self, tokens: Sequence[int]) -> int:
        """How many leading tokens even an empty cache would not have to compute."""
        ...

    def save(self, tokens: Sequence[int]) -> None:
        """Keep what has been computed for these leading tokens, for later processes too."""
        ...


class DecoderBackend:
    def __init__(self, decoder: Decoder, device: str = "cpu") -> None:
        self.decoder, self._device = decoder, device
        self.vocab_size = decoder.config.vocab_size
        self.rewinds = decoder.config.architecture == "transformer"

    def new_cache(self) -> KVCache:
        return KVCache()

    def rewind(self, cache: KVCache, length: int) -> None:
        cache.length = length

    @torch.inference_mode()
    def forward(self, tokens: Sequence[int], cache: KVCache, keep: int) -> Tensor:
        batch = torch.tensor([tokens], device=self._device)
        return self.decoder(batch, cache, slice(-(keep or 1), None))[0].float().cpu()


@dataclass
class _TransformersCache:
    state: Any
    """None until the first pass, where the architecture makes its own kind."""
    tokens: list[int] = field(default_factory=list)


class TransformersBackend:
    def __init__(self, model: Any) -> None:
        from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

        self.model = model.eval()
        parameters = inspect.signature(model.forward).parameters
        self._limits_logits = "logits_to_keep" in parameters
        self._state_name = next((name for name in _STATE_NAMES if name in parameters), "")
        self.rewinds = False
        probe = self.new_cache()
        self.vocab_size = self.forward([0], probe, 1).shape[-1]
        kinds = {type(layer) for layer in getattr(probe.state, "layers", ())}
        self.rewinds = bool(kinds) and kinds <= {DynamicLayer, DynamicSlidingWindowLayer}

    def new_cache(self) -> _TransformersCache:
        from transformers import DynamicCache

        # Made without a config, it keeps the keys that a sliding window would drop, and so can go back.
        return _TransformersCache(DynamicCache() if self.rewinds else None)

    def rewind(self, cache: _TransformersCache, length: int) -> None:
        if dropped := len(cache.tokens) - length:
            cache.state.crop(-dropped)
            del cache.tokens[length:]

    @torch.inference_mode()
    def forward(self, tokens: Sequence[int], cache: _TransformersCache, keep: int) -> Tensor:
        cache.tokens += tokens
        keep = keep or 1
        options: dict[str, Any] = {"logits_to_keep": keep} if self._limits_logits else {}
        if cache.state is None:  # a first pass, or a model that keeps no state and must read everything again
            tokens = cache.tokens
        else:
            options[self._state_name] = cache.state
        output = self.model(torch.tensor([tokens], device=self.model.device), use_cache=True, **options)
        cache.state = next(
            (output[name] for name in _STATE_NAMES if self._state_name and name in output), None
        )
        return output.logits[0, -keep:].float().cpu()

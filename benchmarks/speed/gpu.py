"""The built-in decoder against transformers on a CUDA GPU, on random weights of the default model's shape."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers

from surefoot.core import CallContext
from surefoot.models.backends import TransformersBackend
from surefoot.models.config import DecoderConfig
from surefoot.models.graphs import GraphBackend
from surefoot.models.placement import choose_placement
from surefoot.models.weights import load_decoder

PROMPT_TOKENS, DECODED_TOKENS, REPEATS = 512, 64, 3


def logits_and_rates(backend: Any, tokens: list[int]) -> tuple[torch.Tensor, float, float]:
    """The logits of single-token passes after a prefill, and the rates of both."""

    def timed(work: Callable[[], torch.Tensor]) -> tuple[torch.Tensor, float]:
        started = time.perf_counter()
        return work(), time.perf_counter() - started

    cache = backend.new_cache()
    _, prefill = timed(lambda: backend.forward(tokens[:PROMPT_TOKENS], cache, 1))
    rows, seconds = timed(lambda: torch.cat([backend.forward([t], cache, 1) for t in tokens[PROMPT_TOKENS:]]))
    return rows, PROMPT_TOKENS / prefill, DECODED_TOKENS / seconds


def main() -> None:
    torch.manual_seed(0)
    hub, placement = transformers.SmolLM3Config(), choose_placement("cuda")
    with torch.device("cuda"):
        network = transformers.AutoModelForCausalLM.from_config(hub, dtype=placement.dtype)
    with TemporaryDirectory() as folder:
        network.save_pretrained(folder)
        config = DecoderConfig.from_hub(hub.to_dict(), folder)
        decoder = load_decoder(Path(folder), config, placement, CallContext())
    tokens = torch.randint(hub.vocab_size, [PROMPT_TOKENS + DECODED_TOKENS]).tolist()
    backends = {"Surefoot": GraphBackend(decoder), "transformers": TransformersBackend(network)}
    runs = {
        name: [logits_and_rates(each, tokens) for _ in range(1 + REPEATS)] for name, each in backends.items()
    }
    exact = TransformersBackend(network.float())
    expected = exact.forward(tokens, exact.new_cache(), DECODED_TOKENS)
    print(f"{torch.cuda.get_device_name()}, {placement}")
    for name, (_, *warm) in runs.items():
        logits, prefills, decodes = zip(*warm, strict=True)
        print(
            f"{name}: prefill {statistics.median(prefills):.0f} and decode {statistics.median(decodes):.1f} "
            f"tokens/s, logits {(logits[0] - expected).norm() / expected.norm():.2%} from float32"
        )


if __name__ == "__main__":
    main()

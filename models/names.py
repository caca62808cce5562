"""The choices and defaults of loading a model, importable without torch."""

from typing import Literal

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SMALLEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEFAULT_CONTEXT_WINDOW = 4096

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "int4", "int8", "float32", "float16", "bfloat16"]

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-small"

"""The forward pass of a mean-pooled BERT, as the default embedder is.

It gives the vectors of sentence-transformers, whose import alone would double the time until a first answer begins.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

_TOKENS_A_PASS = 2048


def is_plain_bert(folder: Path) -> bool:
    """Whether the folder asks for nothing that is not implemented here."""
    config, pooling = _read(folder / "config.json"), _read(folder / "1_Pooling" / "config.json")
    modules = [module["type"].rpartition(".")[2] for module in _read(folder / "modules.json")]
    block = (
        config.get("architectures"),
        config.get("hidden_act"),
        config.get("position_embedding_type", "absolute"),
    )
    return (
        modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
        and block == (["BertModel"], "gelu", "absolute")
        and [key for key, on in pooling.items() if key.startswith("pooling_") and on]
        == ["pooling_mode_mean_tokens"]
        and not _read(folder / "sentence_bert_config.json").get("do_lower_case")
        and not any(_read(folder / "config_sentence_transformers.json").get("prompts", {}).values())
        and all((folder / name).exists() for name in ("model.safetensors", "tokenizer.json"))
    )


class Bert:
    def __init__(self, folder: Path, token_limit: int) -> None:
        self._config = _read(folder / "config.json")
        self._width: int = self._config["hidden_size"]
        self._weights = {
            name: value.float() for name, value in load_file(folder / "model.safetensors").items()
        }
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(token_limit, self._config["max_position_embeddings"]))

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, one row a text."""
        batches: list[list[list[int]]] = [[]]
        for text in texts:
            if sum(map(len, batches[-1])) >= _TOKENS_A_PASS:
                batches.append([])
            batches[-1].append(self._tokenizer.encode(text.strip()).ids)
        return functional.normalize(torch.cat([self._mean_states(batch) for batch in batches]))

    def _mean_states(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The sequences lie end to end, so nothing is padded."""
        lengths = [len(sequence) for sequence in sequences]
        word, position, kind = (
            self._weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        x = torch.cat([word[list(sequence)] + position[: len(sequence)] for sequence in sequences])
        x = self._norm(x + kind[0], "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            mixed = self._attend(x, lengths, f"{layer}.attention.self")
            x = self._norm(
                x + self._linear(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output"
            )
            hidden = functional.gelu(self._linear(x, f"{layer}.intermediate.dense"))
            x = self._norm(x + self._linear(hidden, f"{layer}.output.dense"), f"{layer}.output")
        return torch.stack([states.mean(0) for states in x.split(lengths)])

    def _attend(self, x: Tensor, lengths: list[int], name: str) -> Tensor:
        shape = 1, len(x), self._config["num_attention_heads"], -1
        parts = (  # each sequence's [1, head, time, width]
            self._linear(x, f"{name}.{part}").view(shape).transpose(1, 2).split(lengths, dim=2)
            for part in ("query", "key", "value")
        )
        mixed = [functional.scaled_dot_product_attention(*qkv) for qkv in zip(*parts, strict=True)]
        return torch.cat([heads[0].transpose(0, 1).flatten(1) for heads in mixed])

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        weight, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x, [self._width], weight, bias, self._config["layer_norm_eps"])


def _read(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}

"""Picking the few tools that a request could need, out of many."""

import re
from collections.abc import Sequence

import numpy as np

from ..core import CallContext, ToolSpec
from ..retrieval import Embedder

_SUMMARY_CHARS = 200


def summary(spec: ToolSpec) -> str:
    """The description's first sentence, which by custom says what the tool does."""
    first = re.split(r"(?<=[.!?])\s|\n\n", spec.description.strip(), maxsplit=1)[0]
    return " ".join(first.split())[:_SUMMARY_CHARS] or spec.name.replace("_", " ")


class Shortlist:
    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder or Embedder()
        self._vectors: dict[str, np.ndarray] = {}

    def pick(
        self, request: str, tools: Sequence[ToolSpec], count: int, context: CallContext
    ) -> list[ToolSpec]:
        """The `count` tools nearest in meaning, in their given order so that cached prompts often match."""
        if len(tools) <= count:
            return list(tools)
        nearest = self.ranked(request, tools, context)[:count]
        return [spec for spec in tools if spec in nearest]

    def ranked(self, request: str, tools: Sequence[ToolSpec], context: CallContext) -> list[ToolSpec]:
        texts = [f"{spec.name.replace('_', ' ')}: {spec.description}" for spec in tools]
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, self._embedder.embed_passages(new, context), strict=True))
        query = self._embedder.embed_queries([request], context)[0]
        similarities = np.stack([self._vectors[text] for text in texts]) @ query
        return [tools[row] for row in np.argsort(-similarities, kind="stable")]

"""A reward model, and DPO. Both learn to make the chosen reply of a pair outscore the rejected one."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.stats import binomtest
from torch import Tensor, nn
from torch.nn import functional

from ...core import AssistantMessage, CallContext, UserMessage
from ...models.config import WRITES_NO_TEXT
from ...models.local import LocalModel
from ..data.chats import Chat
from ..data.sequences import UNSCORED, Example, encode_chats
from ..material import Material
from ..objectives import Forward, log_likelihoods
from ..results import Findings
from ..subject import Subject
from .lora import load_base, lora_subject, network_of

_BETA = 0.1  # The smaller it is, the further DPO lets the model move from where it began.
_TOKENS_AT_ONCE = 1024


@dataclass(eq=False)
class _Pair:
    chosen: Example
    rejected: Example
    scored: int = 1
    margin: float = 0
    """By how much the chosen reply last outscored the other: in log-likelihood, or in reward."""
    margin_before: float | None = None
    """In the untuned model's log-likelihood."""


def preference_subject(material: Material, precision: str, context: CallContext) -> Subject:
    recipe, base = material.recipe, load_base(material.recipe, precision, context)
    trained, held_out = (
        _encoded(pairs, base, context) for pairs in (material.pairs, material.held_out_pairs)
    )
    size = max(1, _TOKENS_AT_ONCE // (2 * max(len(each.chosen.inputs) for each in [*trained, *held_out])))
    subject = lora_subject(recipe, base, trained, held_out, objective=None, rows_at_once=size)
    if recipe.kind == "dpo":
        margins = partial(_dpo_margins, subject.network.model)
    else:
        subject, margins = _as_reward_model(subject, base), _reward_margins

    def objective(forward: Forward, pairs: Sequence[_Pair]) -> tuple[Tensor, Tensor]:
        return (loss := -functional.logsigmoid(margins(forward, pairs)).sum()), loss

    def conclude(forward: Forward) -> Findings:
        # The last validation has just measured each pair, unless it was shared out among processes.
        for at in range(0, len(held_out), size) if recipe.processes > 1 else ():
            margins(forward, held_out[at : at + size])
        return _findings(held_out, recipe.kind == "dpo")

    return replace(subject, objective=objective, conclude=conclude)


def _encoded(pairs: Sequence[tuple[str, ...]], base: LocalModel, context: CallContext) -> list[_Pair]:
    def encoded(prompt: str, reply: str) -> Example:
        chat = Chat([UserMessage(prompt), AssistantMessage(reply)])
        return encode_chats([chat], base.renderer, base.context_window, CallContext(cancel=context.cancel))[0]

    return [_Pair(encoded(prompt, chosen), encoded(prompt, rejected)) for prompt, chosen, rejected in pairs]


def _findings(pairs: Sequence[_Pair], has_reference: bool) -> Findings:
    right, count = sum(pair.margin > 0 for pair in pairs), len(pairs)
    before = sum((pair.margin_before or 0) > 0 for pair in pairs) if has_reference else None
    metrics = {"accuracy": right / count} | ({} if before is None else {"accuracy_before": before / count})
    low, high = binomtest(right, count).proportion_ci(method="wilson")
    start = 0.5 if before is None else before / count
    summary = (
        f"It prefers the chosen reply in {right / count:.0%} of {count:,} held-out pairs "
        f"(95% interval {low:.0%} to {high:.0%}), "
        f"against {start:.0%} {'by chance' if before is None else 'before training'}."
    )
    confirmed = True if low > start else False if high < start else None
    return Findings(metrics=metrics, main="accuracy", summary=[summary], confirmed=confirmed)


def _margins(pairs: Sequence[_Pair], score: Callable[[list[Example]], Tensor]) -> Tensor:
    scores = score([row for pair in pairs for row in (pair.chosen, pair.rejected)])
    margins = scores[::2] - scores[1::2]
    for pair, margin in zip(pairs, margins.tolist(), strict=True):
        pair.margin = margin
    return margins


def _dpo_margins(model: Any, forward: Forward, pairs: Sequence[_Pair]) -> Tensor:
    """With its adapters off, the network is its own reference model."""
    if any(pair.margin_before is None for pair in pairs):
        with torch.no_grad(), model.disable_adapter():
            _margins(pairs, partial(log_likelihoods, forward))
        for pair in pairs:
            pair.margin_before = pair.margin
    now = _margins(pairs, partial(log_likelihoods, forward))
    return _BETA * (now - now.new_tensor([pair.margin_before for pair in pairs]))


class _Scorer(nn.Module):
    """The network with one number, the reward, in place of its logits."""

    def __init__(self, body: nn.Module, width: int) -> None:
        super().__init__()
        self.body, self.score = body, nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.score.weight)

    def forward(self, tokens: Tensor, scored: Tensor) -> Tensor:
        return self.score(self.body(input_ids=tokens, use_cache=False).last_hidden_state[scored].float())


def _as_reward_model(subject: Subject, base: LocalModel) -> Subject:
    """Its checkpoint is what transformers knows as a model for sequence classification."""
    model = network_of(base)
    scorer = _Scorer(model.base_model, model.get_output_embeddings().in_features)
    config = json.loads(subject.files["config.json"]) | {
        "architectures": [type(model).__name__.replace("CausalLM", "SequenceClassification")],
        "id2label": {0: "reward"},
        "pad_token_id": None,  # The reward is read at the last token, which may also serve as padding.
        WRITES_NO_TEXT: "a reward model",
    }

    def weights() -> dict[str, Tensor]:
        body = {name: value for name, value in subject.weights().items() if not name.startswith("lm_head.")}
        return body | {"score.weight": scorer.score.weight.detach().to("cpu", model.dtype, copy=True)}

    files = subject.files | {"config.json": json.dumps(config, indent=2).encode()}
    return replace(subject, network=scorer, files=files, weights=weights)


def _reward_margins(forward: Forward, pairs: Sequence[_Pair]) -> Tensor:
    return _margins(pairs, lambda rows: forward([*map(_at_end, rows)])[0][:, 0])


def _at_end(row: Example) -> Example:
    """Scored only at its end token."""
    return Example(np.append(row.inputs, row.targets[-1]), np.append(np.full_like(row.targets, UNSCORED), 0))

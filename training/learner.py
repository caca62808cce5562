"""One step of learning and one measurement of loss, in one process or shared among several."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

import torch
from torch import Tensor, distributed, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.parallel import DistributedDataParallel

from .data.sequences import UNSCORED, Example, Item, batch_at, count_scored, padded
from .hardware import PLAIN_ATTENTION_TOKENS
from .layer_probe import LayerProbe
from .optimizers import new_optimizers
from .recipe import Recipe
from .results import Findings
from .spec import LORA_KINDS
from .subject import Subject


class Learner:
    def __init__(self, recipe: Recipe, subject: Subject, device: torch.device, precision: str) -> None:
        self._recipe, self._subject, self._device = recipe, subject, device
        self._network = subject.network.to(device)
        self._is_mixed = precision == "bfloat16"
        # A new model is measured in float32, as its checkpoint will run.
        self._is_measured_mixed = self._is_mixed and recipe.kind in LORA_KINDS
        self.parameters = {name: p for name, p in self._network.named_parameters() if p.requires_grad}
        # Batch normalisation's running averages.
        kept = self._network.state_dict().keys()
        self.tensors = self.parameters | {n: b for n, b in self._network.named_buffers() if n in kept}
        self.optimizers = new_optimizers(recipe, self.parameters, getattr(torch, precision))
        self._shared = DistributedDataParallel(self._network) if distributed.is_initialized() else None
        self.rank, self._ranks = (distributed.get_rank(), recipe.processes) if self._shared else (0, 1)

    def step(self, step: int, probe: LayerProbe | None = None) -> float:
        """The batch's mean loss. If it or a gradient is not finite, the weights stay and the result is NaN."""
        recipe = self._recipe
        batch = batch_at(self._subject.examples, step, recipe.batch_size, recipe.seed)
        passes, scored = self._own_passes(batch), count_scored(batch)
        torch.manual_seed(hash((recipe.seed, step, self.rank)))  # so that there is no generator to save
        self._network.train()
        self._network.zero_grad()
        total = torch.zeros((), device=self._device)
        for rows in passes:
            is_last = rows is passes[-1]
            with (
                self._shared.no_sync() if self._shared and not is_last else nullcontext(),
                probe if probe and is_last else nullcontext(),
            ):
                loss, objective = self._losses(self._shared or self._network, rows, self._is_mixed)
                # DDP takes the mean over processes, and each token must count alike.
                (objective * self._ranks / scored).backward()
            total += loss.detach()
        norm = nn.utils.clip_grad_norm_(self.parameters.values(), recipe.gradient_clip or torch.inf)
        mean = self.summed(total.item()) / scored
        if not torch.isfinite(norm + mean):
            return torch.nan
        self._update(recipe.rate_at(step))
        return mean

    @torch.no_grad()
    def _update(self, rate: float) -> None:
        """Weight decay is decoupled for every optimizer, as in AdamW. It spares gains and biases."""
        for parameter in self.parameters.values():
            if parameter.ndim > 1:
                parameter.mul_(1 - rate * self._recipe.weight_decay)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()

    @torch.no_grad()
    def measure(self, examples: Sequence[Item]) -> float:
        """The mean loss."""
        self._network.eval()
        is_mixed = self._is_measured_mixed
        losses = (
            self._losses(self._network, rows, is_mixed)[0].item() for rows in self._own_passes(examples)
        )
        return self.summed(sum(losses)) / count_scored(examples)

    @torch.no_grad()
    def findings(self) -> Findings:
        self._network.eval()
        return self._subject.conclude(partial(self._forward, self._network, self._is_measured_mixed))

    def summed(self, value: float) -> float:
        """Over all processes."""
        if not self._shared:
            return value
        total = torch.tensor(value, dtype=torch.float64, device=self._device)
        distributed.all_reduce(total)
        return total.item()

    def _own_passes(self, examples: Sequence[Item]) -> list[Sequence[Item]]:
        own, size = examples[self.rank :: self._ranks], self._subject.rows_at_once
        return [own[start : start + size] for start in range(0, len(own), size)]

    def _losses(self, network: nn.Module, rows: Sequence[Item], is_mixed: bool) -> tuple[Tensor, Tensor]:
        return self._subject.objective(partial(self._forward, network, is_mixed), rows)

    def _forward(self, network: nn.Module, is_mixed: bool, rows: Sequence[Example]) -> tuple[Tensor, Tensor]:
        inputs, targets = (torch.from_numpy(x).to(self._device) for x in padded(rows, self._subject.pad_to))
        scored = targets != UNSCORED
        is_plain = is_mixed and self._device.type == "cpu" and inputs.shape[1] <= PLAIN_ATTENTION_TOKENS
        attention = _plain_attention() if is_plain else nullcontext()
        with attention, torch.autocast(self._device.type, torch.bfloat16, enabled=is_mixed):
            return network(inputs, scored).float(), targets[scored]


@contextmanager
def _plain_attention() -> Iterator[None]:
    """On a CPU in bfloat16, plain matrix products take a third of the time of the fused kernel."""
    was_allowed = torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)  # It holds for the CPU too.
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(was_allowed)

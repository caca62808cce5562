"""One step of learning and one measurement of loss, in one process or shared among several."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.parallel import DistributedDataParallel

from .hardware import PLAIN_ATTENTION_TOKENS
from .optimizers import new_optimizers
from .recipe import Recipe
from .sequences import UNSCORED, Example, batch_at, count_scored, padded
from .subject import Subject


class Learner:
    def __init__(self, recipe: Recipe, subject: Subject, device: torch.device, precision: str) -> None:
        self._recipe, self._subject, self._device = recipe, subject, device
        self._network = subject.network.to(device)
        self._is_mixed = precision == "bfloat16"
        self.parameters = {name: p for name, p in self._network.named_parameters() if p.requires_grad}
        self.optimizers = new_optimizers(recipe, self.parameters, getattr(torch, precision))
        self._shared = DistributedDataParallel(self._network) if distributed.is_initialized() else None
        self.rank, self._ranks = (distributed.get_rank(), recipe.processes) if self._shared else (0, 1)

    def step(self, step: int) -> float:
        """The batch's mean loss. If it or a gradient is not finite, the weights stay and the result is NaN."""
        recipe = self._recipe
        batch = batch_at(self._subject.examples, step, recipe.batch_size, recipe.seed)
        passes, scored = self._own_passes(batch), count_scored(batch)
        self._seed_dropout(step)
        self._network.train()
        self._network.zero_grad()
        total = torch.zeros((), device=self._device)
        for rows in passes:
            with self._shared.no_sync() if self._shared and rows is not passes[-1] else nullcontext():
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
    def measure(self, examples: Sequence[Example]) -> float:
        """The mean loss. A new model is measured in float32, as its checkpoint will run."""
        self._network.eval()
        is_mixed = self._is_mixed and self._recipe.task == "finetune"
        losses = (
            self._losses(self._network, rows, is_mixed)[0].item() for rows in self._own_passes(examples)
        )
        return self.summed(sum(losses)) / count_scored(examples)

    def summed(self, value: float) -> float:
        """Over all processes."""
        if not self._shared:
            return value
        total = torch.tensor(value, dtype=torch.float64, device=self._device)
        distributed.all_reduce(total)
        return total.item()

    def _own_passes(self, examples: Sequence[Example]) -> list[Sequence[Example]]:
        own, size = examples[self.rank :: self._ranks], self._subject.rows_at_once
        return [own[start : start + size] for start in range(0, len(own), size)]

    def _losses(self, network: nn.Module, rows: Sequence[Example], is_mixed: bool) -> tuple[Tensor, Tensor]:
        """Summed over tokens: the cross-entropy, and that with label smoothing."""
        inputs, targets = (torch.from_numpy(x).to(self._device) for x in padded(rows, self._subject.pad_to))
        scored, smoothing = targets != UNSCORED, self._recipe.label_smoothing
        is_plain = is_mixed and self._device.type == "cpu" and inputs.shape[1] <= PLAIN_ATTENTION_TOKENS
        attention = _plain_attention() if is_plain else nullcontext()
        with attention, torch.autocast(self._device.type, torch.bfloat16, enabled=is_mixed):
            logits = network(inputs, scored)
        chances = logits.float().log_softmax(-1)
        loss = functional.nll_loss(chances, targets[scored], reduction="sum")
        return loss, (1 - smoothing) * loss - smoothing * chances.mean(-1).sum() if smoothing else loss

    def _seed_dropout(self, step: int) -> None:
        """From the step, so that there is no generator's state to save."""
        if self._recipe.dropout:
            torch.manual_seed(hash((self._recipe.seed, step, self.rank)))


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

"""What a run saves: the checkpoint, and in one more file all that it needs to go on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..core import SurefootError
from .files import replacing, write_bytes
from .layer_probe import Readings
from .learner import Learner
from .results import Row

STATE_FILE = "state.safetensors"


def save_checkpoint(folder: Path, files: dict[str, bytes], weights: dict[str, Tensor]) -> None:
    """The folder first appears whole. After that only the weights change, and they are one file."""
    target = folder if folder.exists() else folder.with_name(f".{folder.name}.draft")
    for name, data in files.items():
        write_bytes(target / name, data)
    with replacing(target / "model.safetensors") as draft:
        save_file(weights, draft, {"format": "pt"})
    target.rename(folder)


class History(BaseModel):
    format: Literal[1] = 1
    identity: str
    """A hash of the recipe and the data."""
    step: int = 0
    seconds: float = 0
    rows: list[Row] = []
    recent_losses: list[float] = []
    """Those since the last row."""
    layers: dict[int, Readings] = {}
    """By step."""

    @property
    def validations(self) -> dict[int, float]:
        return {row.step: row.val_loss for row in self.rows if row.val_loss is not None}

    @property
    def best_step(self) -> int:
        return min(validations := self.validations, key=validations.__getitem__, default=0)


@dataclass
class State:
    history: History
    learner: Learner
    best: dict[str, Tensor] = field(default_factory=dict)

    def keep_as_best(self) -> None:
        self.best = {name: p.detach().to("cpu", copy=True) for name, p in self.learner.tensors.items()}

    @torch.no_grad()
    def set_weights(self, weights: dict[str, Tensor]) -> None:
        for name, value in weights.items():
            self.learner.tensors[name].copy_(value)

    def save(self, folder: Path) -> None:
        tensors = {f"weights/{name}": value for name, value in self.learner.tensors.items()}
        tensors |= {f"best/{name}": value for name, value in self.best.items()}
        for number, optimizer in enumerate(self.learner.optimizers):
            for index, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}.{index}/{name}": value for name, value in moments.items()}
        with replacing(folder / STATE_FILE) as draft:
            save_file(tensors, draft, {"history": self.history.model_dump_json()})

    def restore(self, folder: Path) -> None:
        """Does nothing if the folder holds no state."""
        if not (file := folder / STATE_FILE).exists():
            return
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(file, "pt") as stored:
                history = History.model_validate_json(stored.metadata()["history"])
                for key in stored.keys():  # noqa: SIM118 (it is no dict)
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = stored.get_tensor(key).clone()
        except (SafetensorError, ValidationError, KeyError, TypeError):
            raise SurefootError(
                f"{file} is damaged, or from a newer version. Delete it to start again."
            ) from None
        if history.identity != self.history.identity:
            raise SurefootError(f"The run in {folder} cannot resume: its data or its spec has changed since.")
        self.history, self.best = history, groups.pop("best", {})
        self.set_weights(groups.pop("weights"))
        for number, optimizer in enumerate(self.learner.optimizers):
            keys = {index: f"{number}.{index}" for index in range(len(optimizer.param_groups[0]["params"]))}
            moments = {index: groups[key] for index, key in keys.items() if key in groups}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})

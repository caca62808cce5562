"""Pretraining, the tool model and LoRA. Importing this loads no torch."""

from .manifest import Manifest, read_manifest
from .planning import Plan, plan
from .results import Row, Trained, read_rows
from .running import train
from .spec import TrainSpec

__all__ = ["Manifest", "Plan", "Row", "TrainSpec", "Trained", "plan", "read_manifest", "read_rows", "train"]

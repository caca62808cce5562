"""Pretraining, the tool model and LoRA. Importing this loads no torch."""

from .costs import Plan, plan
from .manifest import Manifest, read_manifest
from .results import Row, Trained, read_rows
from .runner import train
from .spec import TrainSpec

__all__ = ["Manifest", "Plan", "Row", "TrainSpec", "Trained", "plan", "read_manifest", "read_rows", "train"]

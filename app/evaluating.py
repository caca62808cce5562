"""Running an eval from Python."""

from ..evals.spec import EvalSpec
from .experiments.suites import evaluate

__all__ = ["EvalSpec", "evaluate"]

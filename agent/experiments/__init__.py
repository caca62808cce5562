"""The sub-agent that turns a request in plain words into jobs, and their records into a report."""

from .policy import DELEGATE, ExperimentPolicy, hand_over
from .report import Report
from .run import Confirm, Proposal

__all__ = ["DELEGATE", "Confirm", "ExperimentPolicy", "Proposal", "Report", "hand_over"]

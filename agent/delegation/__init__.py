"""The sub-agent that turns a request in plain words into jobs, and their records into a report."""

from .handing import DELEGATE, Gate, hand_over
from .policy import DelegationPolicy, Judges
from .reports import Report
from .running import Confirm, Proposal

__all__ = [
    "DELEGATE",
    "Confirm",
    "DelegationPolicy",
    "Gate",
    "Judges",
    "Proposal",
    "Report",
    "hand_over",
]

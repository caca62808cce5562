"""The `delegation` suite: does the sub-agent start just the jobs asked for, and report only what they gave?"""

from .suite import OpenSubAgent, delegation_suite

__all__ = ["OpenSubAgent", "delegation_suite"]

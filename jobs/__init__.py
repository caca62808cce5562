"""Durable background work. Kinds of job are handed in as data, so nothing here knows what a job computes."""

from .job import Caps, Cluster, Job, JobState
from .kinds import JobKind, Plan
from .queue import JobQueue

__all__ = ["Caps", "Cluster", "Job", "JobKind", "JobQueue", "JobState", "Plan"]

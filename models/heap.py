"""Handing freed memory back to the system."""

import ctypes


def release_freed_memory() -> None:
    """glibc keeps large freed blocks for reuse, and they count as the process's memory."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)

"""How much main memory new work can have."""

import sys
from pathlib import Path

# About the share of a small Mac's memory that Metal, too, lets one program use.
_MAC_SHARE = 2 / 3


def free_main_memory() -> int:
    import psutil

    memory = psutil.virtual_memory()
    if sys.platform == "darwin":
        # macOS keeps its memory full, and makes room by compressing idle programs. psutil counts none of that.
        can_be_freed = memory.total - getattr(memory, "wired", 0)
        return max(memory.available, min(int(memory.total * _MAC_SHARE), can_be_freed))
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if container_limit.exists() and (limit := container_limit.read_text().strip()).isdigit():
        return min(memory.available, int(limit) - psutil.Process().memory_info().rss)
    return memory.available

"""Runs Python in a child process that the operating system confines.

`child`, `landlock`, `seccomp`, `syscalls`, `script`, `functions` and `plots` run inside that process. They
import only the standard library and each other.
"""

from .fonts import add_font_list
from .limits import LimitName, Limits
from .process import Outcome, run_confined, run_with_functions
from .selftest import ConfinementStatus, confinement_status
from .workspace import Workspace

__all__ = [
    "ConfinementStatus",
    "LimitName",
    "Limits",
    "Outcome",
    "Workspace",
    "add_font_list",
    "confinement_status",
    "run_confined",
    "run_with_functions",
]

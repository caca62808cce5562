"""Linux: allow only the system calls that computing needs.

Landlock guards the contents of files. This closes the rest: sockets, new processes, signals, tracing,
and changes to a file's mode, owner or times. A call that is not listed fails.
"""

import ctypes
import errno
import os
import struct
from typing import NamedTuple

from .landlock import libc_call
from .syscalls import ALLOWED, ALLOWED_WITH_SOME_ARGUMENTS

AUDIT_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # in the order of `syscalls.Numbers`

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_ALLOW, _FAIL, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2
_FIRST_RECENT_CALL = 424

_CLONE_VM_FILES_THREAD = 0x100 | 0x400 | 0x10000
_MAP_SHARED, _MAP_ANONYMOUS = 0x01, 0x20
_SOCK_STREAM = 1
# Duplicating, flags and locks. F_SETOWN is left out, since it has the kernel signal another process.
_FCNTL_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)
# TCGETS, TCGETS2, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_IOCTL_REQUESTS = (0x5401, 0x802C542A, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)


class _Condition(NamedTuple):
    """Holds if the low 32 bits of an argument, masked, equal one of the values."""

    argument: int
    values: tuple[int, ...]
    mask: int = 0xFFFFFFFF


def restrict_system_calls() -> None:
    program = build_filter(os.uname().machine, os.getpid())
    buffer = ctypes.create_string_buffer(program)
    libc_call(
        "prctl", _PR_SET_SECCOMP, _MODE_FILTER, struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    )


def build_filter(machine: str, pid: int) -> bytes:
    column = list(AUDIT_ARCHITECTURES).index(machine)
    program = [
        _instruction(_LOAD, _ARCHITECTURE_OFFSET),
        _instruction(_JUMP_IF_EQUAL, AUDIT_ARCHITECTURES[machine], if_true=1),
        _instruction(_RETURN, _KILL),
        _instruction(_LOAD, _NUMBER_OFFSET),
    ]
    conditions = _conditions(pid)
    for name, numbers in (ALLOWED | ALLOWED_WITH_SOME_ARGUMENTS).items():
        if (number := numbers[column]) is not None:
            body = [_instruction(_RETURN, _ALLOW)] if name in ALLOWED else _check(conditions[name])
            program += [_instruction(_JUMP_IF_EQUAL, number, if_false=len(body)), *body]
    # Told that a recent call such as clone3 is missing, libc uses an older one whose arguments we can see.
    program += [
        _instruction(_JUMP_IF_AT_LEAST, _FIRST_RECENT_CALL, if_false=1),
        _instruction(_RETURN, _FAIL | errno.ENOSYS),
        _instruction(_RETURN, _FAIL | errno.EPERM),
    ]
    return b"".join(program)


def _conditions(pid: int) -> dict[str, _Condition]:
    # Before ABI 3, Landlock lets O_TRUNC empty a file that is not opened for writing.
    open_modes = (os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC)
    return {
        "open": _Condition(1, open_modes, os.O_ACCMODE | os.O_TRUNC),
        "openat": _Condition(2, open_modes, os.O_ACCMODE | os.O_TRUNC),
        # Shared anonymous memory would escape RLIMIT_DATA.
        "mmap": _Condition(3, (0, _MAP_SHARED, _MAP_ANONYMOUS), _MAP_SHARED | _MAP_ANONYMOUS),
        "clone": _Condition(0, (_CLONE_VM_FILES_THREAD,), _CLONE_VM_FILES_THREAD),
        "kill": _Condition(0, (pid,)),
        "tgkill": _Condition(0, (pid,)),
        "prlimit64": _Condition(0, (0,)),
        "fcntl": _Condition(1, _FCNTL_COMMANDS),
        "ioctl": _Condition(1, _IOCTL_REQUESTS),
        # asyncio needs a pair. Unlike a datagram pair, a stream pair cannot send to any other address.
        "socketpair": _Condition(1, (_SOCK_STREAM,), 0xF),
    }


def _check(condition: _Condition) -> list[bytes]:
    count = len(condition.values)
    return [
        _instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * condition.argument),
        _instruction(_AND, condition.mask),
        *(_instruction(_JUMP_IF_EQUAL, value, if_true=count - i) for i, value in enumerate(condition.values)),
        _instruction(_RETURN, _FAIL | errno.EPERM),
        _instruction(_RETURN, _ALLOW),
    ]


def _instruction(code: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, operand)

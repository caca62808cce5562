"""Linux: confine this process's access to files, and give up root's privileges."""

import ctypes
import os
import stat
import struct
from collections.abc import Sequence

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_RULE_PATH_BENEATH = 1
_ASK_VERSION = 1

_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_REGULAR, _REFER, _TRUNCATE = (1 << bit for bit in (7, 8, 13, 14))
_READ = _READ_FILE | _READ_DIR
# No links, pipes, sockets or devices: all that the parent later finds is a plain file or folder.
_WRITE = _READ | _WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REGULAR | _REFER | _TRUNCATE
_FILE_RIGHTS = _READ_FILE | _WRITE_FILE | _TRUNCATE
_RIGHTS_KNOWN_TO_ABI = {1: 13, 2: 14, 3: 15, 4: 15}

_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2


def libc_call(name: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    result = function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def abi_version() -> int:
    """0 if the kernel has no Landlock or has it switched off."""
    try:
        return libc_call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict_files(readable: Sequence[str], writable: Sequence[str], abi: int) -> None:
    handled = (1 << _RIGHTS_KNOWN_TO_ABI.get(abi, 16)) - 1
    ruleset = libc_call("syscall", _CREATE_RULESET, struct.pack("Q", handled), 8, 0)
    for paths, rights in ((readable, _READ), (writable, _WRITE)):
        for path in paths:
            target = os.open(path, os.O_PATH)
            allowed = rights if stat.S_ISDIR(os.fstat(target).st_mode) else rights & _FILE_RIGHTS
            rule = struct.pack("=Qi", allowed & handled, target)
            libc_call("syscall", _ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule, 0)
            os.close(target)
    libc_call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def drop_capabilities() -> None:
    """Root keeps only the right to read, which Landlock bounds, since Python may lie in a user's home."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    current = ctypes.create_string_buffer(24)
    libc_call("capget", header, current)
    kept = struct.unpack("6I", current.raw)[0] & _CAP_DAC_READ_SEARCH
    libc_call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))

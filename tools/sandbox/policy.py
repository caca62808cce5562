"""What the child is given: its command, its environment, and the paths that it may read."""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from .workspace import Workspace

SANDBOX_EXEC = Path("/usr/bin/sandbox-exec")

# Loads this folder as a package of its own, so the child imports nothing else of Surefoot.
_BOOTSTRAP = (
    "import sys; package = sys.modules['_sandbox'] = type(sys)('_sandbox'); "
    "package.__path__ = [sys.argv[1]]; from _sandbox.child import main; main()"
)
_SYSTEM_PATHS = ["/usr/lib", "/usr/share/zoneinfo", "/etc/localtime", "/etc/mime.types", "/dev/urandom"]
_LINUX_PATHS = [
    *("/lib", "/lib64", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),
]
_MACOS_PATHS = [
    *("/System/Library", "/System/Volumes/Preboot/Cryptexes", "/private/var/db/dyld"),
    *("/opt/homebrew/Cellar", "/usr/local/Cellar", "/opt/local/lib"),
]
_THREAD_POOLS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]


def command(workspace: Workspace) -> list[str]:
    # -I and -S keep out PYTHONPATH, the caller's folder and .pth files, which is how checkouts get in.
    python = [
        sys.executable,
        "-I",
        "-S",
        "-B",
        "-u",
        "-X",
        "utf8",
        "-c",
        _BOOTSTRAP,
        str(Path(__file__).parent),
    ]
    return (
        [str(SANDBOX_EXEC), "-p", macos_profile(workspace), *python] if sys.platform == "darwin" else python
    )


def environment(workspace: Workspace) -> dict[str, str]:
    variables = dict.fromkeys(["HOME", "TMPDIR", "MPLCONFIGDIR"], str(workspace.home))
    variables |= dict.fromkeys(_THREAD_POOLS, "1") | {"MPLBACKEND": "agg", "USER": "sandbox"}
    variables["JOBLIB_MULTIPROCESSING"] = "0"  # or importing scikit-learn warns that it has no semaphores
    # Some builds of Python cannot start without the first. Neither makes anything readable.
    return variables | {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "TZ") if name in os.environ}


def import_path() -> list[str]:
    """The standard library and installed packages. Never `sys.path`, which holds the user's own folders."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return _existing([stdlib, stdlib / "lib-dynload", *user, *site.getsitepackages()])


def readable_paths() -> list[str]:
    system = _MACOS_PATHS if sys.platform == "darwin" else _LINUX_PATHS
    # conda and pyenv keep the shared libraries of extension modules in the interpreter's lib folder.
    return _existing([*import_path(), Path(sys.base_prefix, "lib"), *_SYSTEM_PATHS, *system])


def writable_paths(workspace: Workspace) -> list[str]:
    return [str(workspace.folder), str(workspace.home), os.devnull]


def macos_profile(workspace: Workspace) -> str:
    """Unlike Landlock this applies before Python starts, so the interpreter itself must be readable too."""
    framework = [sys.base_prefix] if sysconfig.get_config_var("PYTHONFRAMEWORK") else []
    interpreter = _existing([sys.executable, *framework])
    startup = _existing([Path(sys.prefix, "pyvenv.cfg"), Path(__file__).parent])

    def beneath(paths: list[str]) -> str:
        return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

    return f"""(version 1)
(deny default)
(allow process-exec {beneath(interpreter)})
(allow signal (target self))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
    (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname")
    (sysctl-name "kern.version") (sysctl-name "kern.usrstack64"))
(allow file-read-metadata)
(allow file-read* file-map-executable (literal "/") {beneath(readable_paths() + interpreter + startup)})
(allow file-read* file-write* {beneath(writable_paths(workspace))})
(deny file-link file-write-flags)"""


def _existing(paths: Iterable[str | Path]) -> list[str]:
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.access(path, os.F_OK)))

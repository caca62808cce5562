"""The process that downloads a model, and reports in lines of JSON.

It is a process because the Hub's client cannot be stopped from within: it waits for its threads even after
Ctrl-C, and its Xet transport ignores an exception in the progress callback. A line on stdin lets the weights
come, and the end of stdin stops everything.
"""

import io
import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import psutil
from huggingface_hub import HfApi, errors, snapshot_download
from tqdm import tqdm

from .errors import SurefootError
from .model_files import WEIGHTS, stage_weight_files, weight_files

# Safetensors only: a pickle or a repository's Python file would run a stranger's code.
_SMALL_FILES = ["*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_TIMEOUT_SECONDS = 20


def download(name: str, is_allowed: threading.Event) -> None:
    # This fails fast, and tells unknown from unreachable.
    listed = {file.rfilename for file in HfApi().model_info(name, timeout=_TIMEOUT_SECONDS).siblings or []}
    _require(name, listed, ["config.json"] if f"{WEIGHTS}.index.json" in listed else [WEIGHTS, "config.json"])
    # Small files come first, so that weights on disk mean a whole model.
    folder = Path(snapshot_download(name, allow_patterns=_SMALL_FILES))
    names = [str(file.relative_to(folder)) for file in (*weight_files(folder), *stage_weight_files(folder))]
    _require(name, listed, names)
    weights = snapshot_download(name, allow_patterns=names, dry_run=True)
    _report(folder=str(folder), weight_bytes=sum(file.file_size or 0 for file in weights))
    is_allowed.wait()
    total = sum(file.file_size or 0 for file in weights if file.will_download)
    snapshot_download(name, allow_patterns=names, tqdm_class=_progress_bar(total))
    _report(finished=str(folder))


def _require(name: str, listed: set[str], files: list[str]) -> None:
    if missing := [file for file in files if file not in listed]:
        raise SurefootError(f"{name} is not a model that can be loaded: it has no {missing[0]}.")


def _progress_bar(total: int) -> Any:
    """The client reports only through a tqdm class. One bar counts bytes received, and one bytes written."""
    lock, furthest = threading.Lock(), 0

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            with lock:
                self.n += n or 0
                if self.unit == "B" and min(self.n, total) > furthest:
                    _report(done=(furthest := min(self.n, total)), total=total)

    return Bar


def _cause(name: str, error: Exception) -> str:
    match error:
        case SurefootError():
            return str(error)
        case errors.GatedRepoError():
            return f"The model {name} is gated: accept its terms and run `hf auth login`."
        case errors.HfHubHTTPError() if error.response.status_code not in (401, 403, 404):
            return f"The Hub answered {error.response.status_code} for {name}."
        case errors.HFValidationError() | errors.HfHubHTTPError():
            return f"Unknown model {name}: it is neither a folder nor open to you on the Hub."
        case httpx2.TransportError() | ConnectionError() | errors.LocalEntryNotFoundError():
            return (
                f"The model {name} is not downloaded and the Hub cannot be reached. Connect once to fetch it."
            )
    detail = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return f"Cannot download {name}: {detail}"


def _report(**fields: Any) -> None:
    with suppress(BrokenPipeError):
        os.write(1, f"{json.dumps(fields)}\n".encode())


def _follow_parent(is_allowed: threading.Event) -> None:
    while os.read(0, 1):
        is_allowed.set()
    try:
        # The client never resumes a part of a file, so it would only fill the disk.
        for file in psutil.Process().open_files():
            if file.path.endswith(".incomplete"):
                Path(file.path).unlink(missing_ok=True)
    finally:
        os._exit(1)


def main(name: str) -> None:
    is_allowed = threading.Event()
    threading.Thread(target=_follow_parent, args=(is_allowed,), daemon=True).start()
    try:
        download(name, is_allowed)
    except Exception as error:  # Xet raises plain RuntimeErrors.
        _report(error=_cause(name, error))


if __name__ == "__main__":
    main(sys.argv[1])

"""Finding a model's files: a folder, the local Hub cache, or a download with progress."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from .context import CallContext
from .errors import SurefootError
from .model_files import has_tokenizer, stage_weight_files, weight_files

__all__ = ["cached_model", "fetch_model", "has_tokenizer", "quiet_transformers", "weight_files"]

_POLL_SECONDS = 0.1
_STOP_SECONDS = 2


def cached_model(name: str) -> Path | None:
    """The folder of a model that is wholly on this machine. It never touches the network."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(name, "config.json")
    except HFValidationError:
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    # sentence-transformers may have fetched a stage in its older format, and reads that without running code.
    stages = [file for file in stage_weight_files(folder) if not file.with_name("pytorch_model.bin").exists()]
    weights = [*weight_files(folder), *stages]
    return folder if has_tokenizer(folder) and all(file.exists() for file in weights) else None


def fetch_model(
    name: str, context: CallContext | None = None, check: Callable[[Path, int], None] = lambda *_: None
) -> Path:
    """The folder of a model, downloaded if it must be.

    `check` gets the folder, which holds the config, and the size of the weights in bytes. It runs before any
    weights are downloaded, and raises to refuse them.
    """
    if not name.strip():
        raise SurefootError("The model's name is empty.")
    cached = cached_model(name)
    folder = cached or _download(name, context or CallContext(), check)
    missing = [file.name for file in [folder / "config.json", *weight_files(folder)] if not file.exists()]
    if missing:
        raise SurefootError(f"{name} is not a model that can be loaded: it has no {missing[0]}.")
    if cached:
        check(folder, sum(file.stat().st_size for file in weight_files(folder)))
    return folder


def _download(name: str, context: CallContext, check: Callable[[Path, int], None]) -> Path:
    if Path(name).expanduser().is_file():
        raise SurefootError(
            f"{name} is a file. A model is a folder with config.json and safetensors weights."
        )
    if name.startswith((".", "/", "~")):
        raise SurefootError(f"The model folder {name} does not exist.")
    with _downloader(name) as (orders, lines):
        for line in _until_cancelled(lines, context):
            match json.loads(line):
                case {"error": cause}:
                    raise SurefootError(cause)
                case {"folder": folder, "weight_bytes": size}:
                    check(Path(folder), size)
                    context.raise_if_cancelled()
                    context.report(f"Downloading {name}", 0, size)
                    with suppress(BrokenPipeError):
                        orders.write(b"\n")
                case {"done": done, "total": total}:
                    context.report(f"Downloading {name}", done, total)
                case {"finished": folder}:
                    return Path(folder)
    raise SurefootError(f"Cannot download {name}: the download's process ended early.")


@contextmanager
def _downloader(name: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The process's stdin and stdout. However the block ends, the process ends with it."""
    from huggingface_hub import constants

    # A program may have changed these since the client read them.
    settings = {
        "HF_ENDPOINT": constants.ENDPOINT,
        "HF_HUB_CACHE": str(constants.HF_HUB_CACHE),
        "HF_HUB_OFFLINE": str(constants.HF_HUB_OFFLINE),
    }
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.downloader", name],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
        start_new_session=True,  # Ctrl-C comes here, so that the process is stopped in good order.
    )
    assert process.stdin and process.stdout
    try:
        yield process.stdin, process.stdout
    finally:
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        process.kill()
        process.wait()


def _until_cancelled(pipe: IO[bytes], context: CallContext) -> Iterator[bytes]:
    lines: SimpleQueue[bytes | None] = SimpleQueue()

    def read() -> None:
        with pipe:
            for line in pipe:
                lines.put(line)
        lines.put(None)

    Thread(target=read, daemon=True).start()
    while True:
        context.raise_if_cancelled()
        with suppress(Empty):
            if (line := lines.get(timeout=_POLL_SECONDS)) is None:
                return
            yield line


def quiet_transformers() -> Any:
    """The transformers module, with its own progress bars and notices off: they would garble the chat."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers

"""Finding a model's files: a folder, the local Hub cache, or a download with progress."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .context import CallContext
from .errors import SurefootError

# Safetensors only: a pickle or a repository's Python file would run a stranger's code.
_SMALL_FILES = ["*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spm.model")
_TIMEOUT_SECONDS = 20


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
    return folder if has_tokenizer(folder) and all(file.exists() for file in weight_files(folder)) else None


def has_tokenizer(folder: Path) -> bool:
    return any((folder / file).exists() for file in _TOKENIZER_FILES)


def weight_files(folder: Path) -> list[Path]:
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return [folder / "model.safetensors"]
    try:
        return [folder / file for file in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SurefootError(f"The list of weights in {index} is damaged. Fetch the model again.") from None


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
    import httpx2
    from huggingface_hub import HfApi, errors, snapshot_download

    if Path(name).expanduser().is_file():
        raise SurefootError(
            f"{name} is a file. A model is a folder with config.json and safetensors weights."
        )
    if name.startswith((".", "/", "~")):
        raise SurefootError(f"The model folder {name} does not exist.")
    try:
        # This fails fast, and tells unknown from unreachable.
        listed = HfApi().model_info(name, timeout=_TIMEOUT_SECONDS).siblings or []
        if not any(file.rfilename.endswith(".safetensors") for file in listed):
            raise SurefootError(f"{name} is not a model that can be loaded: it has no model.safetensors.")
        # Small files come first, so that weights on disk mean a whole model.
        quiet = _progress_bar(CallContext(cancel=context.cancel), name)
        folder = Path(snapshot_download(name, allow_patterns=_SMALL_FILES, tqdm_class=quiet))
        if (folder / "config.json").exists():
            names = [file.name for file in weight_files(folder)]
            weights = snapshot_download(name, allow_patterns=names, tqdm_class=quiet, dry_run=True)
            check(folder, sum(file.file_size or 0 for file in weights))
            snapshot_download(name, allow_patterns=names, tqdm_class=_progress_bar(context, name))
        return folder
    except errors.GatedRepoError:
        raise SurefootError(f"The model {name} is gated: accept its terms and run `hf auth login`.") from None
    except (errors.HFValidationError, errors.HfHubHTTPError) as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code not in (401, 403, 404):
            raise SurefootError(f"The Hub answered {error.response.status_code} for {name}.") from None
        raise SurefootError(
            f"Unknown model {name}: it is neither a folder nor open to you on the Hub."
        ) from None
    except (httpx2.TransportError, ConnectionError, errors.LocalEntryNotFoundError):
        raise SurefootError(
            f"The model {name} is not downloaded and the Hub cannot be reached. Connect once to fetch it."
        ) from None
    except OSError as error:
        raise SurefootError(f"Cannot download {name}: {error.strerror or error}") from error


def _progress_bar(context: CallContext, name: str) -> Any:
    """The Hub client reports progress only through a tqdm class."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            self.counts_file_bytes = str(options.get("desc")).startswith("Reconstructing")
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            context.raise_if_cancelled()
            self.n += n or 0
            if self.counts_file_bytes:
                context.report(f"Downloading {name}", self.n, self.total or None)

    return Bar


def quiet_transformers() -> Any:
    """The transformers module, with its own progress bars and notices off: they would garble the chat."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers

"""Settings: from flags, then `SUREFOOT_*` variables, then one TOML file."""

import difflib
import logging
import os
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError

from ..core import SurefootError
from ..core.effort import DEFAULT_EFFORT, Effort
from ..core.storage import default_home
from ..models.names import DEFAULT_CONTEXT_WINDOW, DEFAULT_MODEL, SMALLEST_MODEL, Device, Precision
from ..retrieval import DEFAULT_EMBEDDER
from .folders import SAMPLE_NOTES, saved_folders
from .state import SETTINGS_FILE, absolute

_PREFIX = "SUREFOOT_"
_SEPARATORS = dict.fromkeys(["notes", "job_folders"], os.pathsep) | dict.fromkeys(
    ["allow_tools", "without", "job_models"], ","
)


def _not_blank(path: Any) -> Any:
    if path == "":  # as from an unset shell variable: it would mean the whole working folder
        raise ValueError("the path is empty")
    return path


def _known_aids(names: tuple[str, ...]) -> tuple[str, ...]:
    from ..agent import Aids

    try:
        Aids.without(names)
    except SurefootError as error:
        raise ValueError(str(error)) from None
    return names


def _web_address(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return url


_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)
_Place = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(absolute)]


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    home: _Place = Field(default_factory=default_home)
    model: str = Field(default=DEFAULT_MODEL, min_length=1)
    base_url: Annotated[str, AfterValidator(_web_address)] | None = None
    api_key: SecretStr | None = None
    device: Device = "auto"
    precision: Precision = "auto"
    context_window: int = Field(default=DEFAULT_CONTEXT_WINDOW, ge=1024)
    embedder: str = Field(default=DEFAULT_EMBEDDER, min_length=1)
    notes: Annotated[tuple[_Place, ...], _ONE_OR_MANY] = (SAMPLE_NOTES,)
    """The whole scope of a run."""
    mcp_config: _Place | None = None
    allow_tools: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()
    """Names or globs of external tools that need no approval."""
    without: Annotated[tuple[str, ...], _ONE_OR_MANY, AfterValidator(_known_aids)] = ()
    effort: Effort = DEFAULT_EFFORT
    temperature: float = Field(default=0, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**63)
    # None leaves a limit at the agent's own default.
    max_steps: int | None = Field(default=None, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    max_seconds: float | None = Field(default=None, gt=0)
    max_repeats: int | None = Field(default=None, ge=1)
    max_calls: int | None = Field(default=None, ge=1)
    keep_loaded_seconds: float = Field(default=300, ge=0)
    """How long a background process keeps the models loaded after `ask` or `search`."""
    record_days: float = Field(default=30, gt=0)
    # These bound the jobs that a model or an MCP client starts.
    job_folders: Annotated[tuple[_Place, ...], _ONE_OR_MANY] = ()
    """What they may read, beside the notes."""
    job_models: Annotated[tuple[str, ...], _ONE_OR_MANY] = (SMALLEST_MODEL,)
    """What they may evaluate or finetune, beside `model`."""
    job_minutes: float = Field(default=60, gt=0, le=10**6)
    job_disk_gb: float = Field(default=10, ge=0.001, le=10**6)
    job_queue_length: int = Field(default=8, ge=0)

    def allows(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.allow_tools)


class _Given(NamedTuple):
    value: Any
    source: str


def load_settings(**flags: Any) -> Settings:
    """Each flag is a field of `Settings`. One that is None or an empty list counts as not given."""
    home = absolute(flags.pop("home", None) or default_home())
    in_file, outside = _from_file(home / SETTINGS_FILE), _from_variables() | _from_flags(flags)
    settings = _validated(home, in_file | outside)
    if flags.get("model") and not settings.base_url:
        from .checkpoint_names import checkpoint_named

        settings = settings.model_copy(update={"model": checkpoint_named(home, settings.model)})
    if "notes" in outside:
        return settings
    standing = [*(settings.notes if "notes" in in_file else ()), *saved_folders(home)]
    return settings.model_copy(update={"notes": tuple(dict.fromkeys(standing)) or (SAMPLE_NOTES,)})


def _validated(home: Path, given: dict[str, _Given]) -> Settings:
    for name, (_, source) in given.items():
        if not _is_setting(name):
            raise SurefootError(_unknown(name, source))
    try:
        return Settings.model_validate({"home": home} | {name: value for name, (value, _) in given.items()})
    except ValidationError as error:
        fault = error.errors()[0]  # Its input is never shown: it may be a key.
        name, cause = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ").rstrip(".")
        cause = cause.replace("valid tuple", "list")
        raise SurefootError(
            f"The setting {name}, from {given[name].source}, is not valid: {cause}."
        ) from None


def _from_flags(flags: dict[str, Any]) -> dict[str, _Given]:
    return {name: _Given(value, "a flag") for name, value in flags.items() if value not in (None, [], ())}


def _from_variables() -> dict[str, _Given]:
    given = {}
    for variable, text in os.environ.items():
        if not variable.startswith(_PREFIX) or variable in ("SUREFOOT_HOME", "SUREFOOT_KERNEL") or not text:
            continue
        name, source = variable.removeprefix(_PREFIX).lower(), f"the variable {variable}"
        if not _is_setting(name):  # The environment is shared with other programs, so this stops nothing.
            logging.getLogger("surefoot").warning(_unknown(name, source))
        elif name not in _SEPARATORS:
            given[name] = _Given(text, source)
        elif parts := [part.strip() for part in text.split(_SEPARATORS[name]) if part.strip()]:
            given[name] = _Given(parts, source)
    return given


def _from_file(file: Path) -> dict[str, _Given]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise SurefootError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SurefootError(f"Cannot read {file}: it is not UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SurefootError(f"{file} is not valid TOML: {error}.") from None
    for name in values.keys() & {"notes", "job_folders", "mcp_config"}:
        values[name] = _beside(file, values[name])
    return {name: _Given(value, str(file)) for name, value in values.items()}


def _beside(file: Path, value: Any) -> Any:
    """A relative path in the file must not change its meaning with the working folder."""
    if isinstance(value, list):
        return [_beside(file, item) for item in value]
    return file.parent / value if isinstance(value, str) and value and not value.startswith("~") else value


def _is_setting(name: str) -> bool:
    return name in Settings.model_fields and name != "home"


def _unknown(name: str, source: str) -> str:
    near = difflib.get_close_matches(name, list(filter(_is_setting, Settings.model_fields)), n=1)
    return f"There is no setting {name!r}, given by {source}." + (f" Did you mean {near[0]}?" if near else "")

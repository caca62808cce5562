"""Files on their way to a cluster and back, and the lines that carry them home.

On the cluster each file lies at its absolute path here, under a root folder. So a path is translated by
adding that root or taking it away.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from ...core import SurefootError
from ..job import ORDER_FILE, OUTPUT_FOLDER
from ..worker import Order

PARCEL_FILE = "parcel.zip"
MAX_PARCEL_BYTES = 99 * 2**20
"""Ray's dashboard takes a request of 100 MiB, and Ray wraps the parcel in an archive of its own."""

# Each line that `remote` prints starts with one of these. Any other line is Ray's own, or a crash's.
LOG, REPORT, PIECE, LAST_PIECE, HEARTBEAT = (
    f"surefoot-{name} " for name in ("log", "report", "piece", "last-piece", "heartbeat")
)

_PIECE_BYTES = 2**20
_HOLD_PATHS = (".json", ".jsonl")


def check_inputs(files: Collection[Path]) -> None:
    """What counts is the packed size, so files that come near the limit are packed on trial."""
    if sum(file.stat().st_size for file in files) > MAX_PARCEL_BYTES // 2:
        with tempfile.TemporaryFile() as trial:
            _pack(files, trial)


def pack_job(folder: Path, parcel: Path) -> None:
    _mend_swap(folder)
    with parcel.open("wb") as out:
        _pack({folder / ORDER_FILE, *Order.read(folder).inputs, *files_in(folder / OUTPUT_FOLDER)}, out)


def _pack(files: Collection[Path], out: IO[bytes]) -> None:
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(files):
            name = str(file.relative_to(file.anchor))
            with file.open("rb") as source, archive.open(name, "w", force_zip64=True) as packed:
                while out.tell() <= MAX_PARCEL_BYTES and (piece := source.read(_PIECE_BYTES)):
                    packed.write(piece)
    if out.tell() > MAX_PARCEL_BYTES:
        sizes = {file: file.stat().st_size for file in files}
        raise SurefootError(
            f"The job's files take {sum(sizes.values()) / 2**20:,.0f} MiB, and Ray carries at most "
            f"{MAX_PARCEL_BYTES // 2**20} MiB, compressed. The largest is {max(sizes, key=sizes.__getitem__)}."
        )


def unpack_job(parcel: Path, folder_at_home: Path, root: Path) -> Path:
    """Returns the job's folder under `root`."""
    with ZipFile(parcel) as archive:
        archive.extractall(root)
    folder = root / folder_at_home.relative_to("/")
    (folder / OUTPUT_FOLDER).mkdir(exist_ok=True)
    order = Order.read(folder).model_dump(mode="json")
    moved = {part: _under(root, order[part]) for part in ("spec", "settings")}
    (folder / ORDER_FILE).write_text(json.dumps(order | moved))
    return folder


def pack_output(folder: Path, root: Path, out: IO[bytes]) -> None:
    output = folder / OUTPUT_FOLDER
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for file in files_in(output):
            if file.suffix in _HOLD_PATHS:
                archive.writestr(str(file.relative_to(output)), file.read_bytes().replace(bytes(root), b""))
            else:
                archive.write(file, file.relative_to(output))


def unpack_output(packed: IO[bytes], folder: Path) -> None:
    """Replaces the output whole. zipfile makes no links, and writes nothing outside its folder."""
    _mend_swap(folder)
    output, new, old = (folder / f"{OUTPUT_FOLDER}{suffix}" for suffix in ("", ".new", ".old"))
    new.mkdir()
    with ZipFile(packed) as archive:
        archive.extractall(new)
    output.rename(old)
    new.rename(output)
    shutil.rmtree(old)


def files_in(folder: Path) -> list[Path]:
    walk = os.walk(folder, followlinks=True)
    return sorted(Path(parent, name) for parent, _, names in walk for name in names)


def _mend_swap(folder: Path) -> None:
    """After a kill in the middle of `unpack_output`."""
    output, new, old = (folder / f"{OUTPUT_FOLDER}{suffix}" for suffix in ("", ".new", ".old"))
    if old.exists() and not output.exists():
        old.rename(output)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)


def _under(root: Path, value: Any) -> Any:
    match value:
        case dict():
            return {name: _under(root, item) for name, item in value.items()}
        case list():
            return [_under(root, item) for item in value]
        case str() if value.startswith(("/", "hf:/")):
            return value.replace("/", f"{root}/", 1)
    return value

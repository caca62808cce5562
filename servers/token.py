"""The bearer token that HTTP clients must send."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from ..core import SurefootError
from ..core.storage import default_home


def token_file(home: Path | None = None) -> Path:
    return (home or default_home()).expanduser() / "mcp-token"


def stored_token(path: Path) -> str:
    """The token in `path`, which is made on first use. It holds nothing else, so a shell can `cat` it."""
    try:
        if not path.exists():
            _create(path)
        path.chmod(0o600)
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise SurefootError(f"Cannot use the token file {path}: {error.strerror}.") from None
    if not (token and token.isascii() and token.isprintable()):
        raise SurefootError(f"{path} holds no usable token. Delete it, and a new one will be made.")
    return token


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        # A link appears whole or not at all, so servers that start together agree on one token.
        with suppress(FileExistsError):
            os.link(draft.name, path)

"""Names for the tools of configured servers: `<server>_<tool>`, valid for model APIs.

Users allow tools by name. A prefix holds no underscore, so the first underscore always ends it, and no
tool name that a server picks can fall under another server's prefix. A name depends on nothing but its own
server and tool, so it is the same in every run.
"""

import hashlib
import re

MAX_NAME_LENGTH = 64
_MAX_PREFIX_LENGTH = 32


def server_prefix(server: str) -> str:
    return _fit(re.sub(r"[_ .]", "-", server), _MAX_PREFIX_LENGTH)


def qualified_name(server: str, tool: str) -> str:
    prefix = server_prefix(server)
    return f"{prefix}_{_fit(tool, MAX_NAME_LENGTH - len(prefix) - 1)}"


def _fit(name: str, length: int) -> str:
    """A name that must be changed gets a digest of the original, which keeps different names apart."""
    cleaned = re.sub(r"[^A-Za-z0-9_-]", "-", name)
    if cleaned == name and 0 < len(name) <= length:
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{cleaned[: length - 9].strip('-')}-{digest}".lstrip("-")

"""A server's address, from the URL that a person typed."""

import ipaddress
import re

import httpx2

from ..core import SurefootError

_ROUTE = re.compile(r"(/(chat/completions|completions|models))?/*$")
_VERSION = re.compile(r"/v\d")


def api_root(typed: str) -> httpx2.URL:
    """`localhost:11434` gives `http://localhost:11434/v1`, and so does a URL that goes on to name a route."""
    typed = typed.strip()
    try:
        url = httpx2.URL(typed if "://" in typed else f"http://{typed}")
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or "%" in url.host or (url.port or 0) >= 2**16:
        # It is not quoted, since it may hold a password.
        raise SurefootError("The base URL is not an HTTP address. It should look like http://localhost:11434")
    if "://" not in typed and _expects_tls(url):
        url = url.copy_with(scheme="https")
    path = _ROUTE.sub("", url.path, count=1)
    return url.copy_with(path=path if _VERSION.search(path) else f"{path}/v1", fragment=None)


def is_this_machine(url: httpx2.URL) -> bool:
    if address := _ip_address(url):
        return address.is_loopback or address.is_unspecified  # servers announce themselves at 0.0.0.0
    return f".{url.host}".rstrip(".").endswith(".localhost")


def _expects_tls(url: httpx2.URL) -> bool:
    """A bare domain name is a hosted service, and a key must not travel to one in the clear."""
    is_domain = "." in url.host and not _ip_address(url) and not is_this_machine(url)
    return url.port == 443 or (url.port is None and is_domain)


def _ip_address(url: httpx2.URL) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(url.host)
    except ValueError:
        return None

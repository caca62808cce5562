"""The parts of an Office or OpenDocument file, which can be edited before a library reads them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from .archive import check_archive

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_MARKUP_SUFFIXES = (".xml", ".rels", "mimetype")


class Link(NamedTuple):
    kind: str
    """Such as "comments" or "image"."""
    target: str


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower(): name for name in archive.namelist()}
        self._edits: dict[str, bytes] = {}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._names

    def read(self, name: str) -> bytes:
        """Strict files get the usual namespaces, which are all that the libraries know."""
        name = self._names[name.lower()]
        data = self._edits.get(name) or self._archive.read(name)
        if name.endswith(_MARKUP_SUFFIXES):
            return _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", data)
        return data

    def xml(self, name: str) -> Any:
        return etree.fromstring(
            self.read(name), etree.XMLParser(resolve_entities=False, remove_comments=True)
        )

    def put(self, name: str, root: Any) -> None:
        self._edits[self._names[name.lower()]] = etree.tostring(root, encoding="utf-8")

    def links(self, name: str) -> dict[str, Link]:
        """By id, the parts that this one refers to and that are really there."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        links = {}
        for relation in self.xml(listing) if listing in self else []:
            target = posixpath.normpath(posixpath.join("/", folder, unquote(relation.get("Target", ""))))[1:]
            if target in self:
                links[relation.get("Id")] = Link(relation.get("Type", "").rpartition("/")[2], target)
        return links

    def linked(self, name: str, *kinds: str) -> list[str]:
        return list(dict.fromkeys(link.target for link in self.links(name).values() if link.kind in kinds))

    @cached_property
    def main(self) -> str:
        return self.linked("", "officeDocument")[0]

    def edited(self) -> BytesIO:
        """The file with its edits, and with its pictures and videos emptied."""
        names = self._names.values()
        return zipped({name: self.read(name) if name.endswith(_MARKUP_SUFFIXES) else b"" for name in names})


@contextmanager
def open_package(path: Path) -> Iterator[Package]:
    check_archive(path)
    with ZipFile(path) as archive:
        yield Package(archive)


def zipped(parts: Mapping[str, bytes | str]) -> BytesIO:
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return file


def relations(kind: str, target: str) -> str:
    """A listing of one link, for a file that is made in memory."""
    return (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="link" Type="{RELATION[1:-1]}/{kind}" Target="{target}"/></Relationships>'
    )


def is_on(value: str | None) -> bool:
    return value in ("1", "true", "on")

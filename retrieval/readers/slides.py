"""PowerPoint decks: one section a slide, with its speaker notes and comments."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from .comments import comment_text
from .drawings import body_text, graphic_texts
from .extract import Extract
from .outline import Trail
from .package import Link, Package, is_on, open_package
from .pictures import write_picture

_REPEATED_ON_EVERY_SLIDE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


def read_slides(path: Path, extract: Extract) -> None:
    with open_package(path) as package:
        authors = {
            author.get("id"): author.get("name")
            for name in package.linked(package.main, "commentAuthors", "authors")
            for author in package.xml(name)
        }
        deck = Presentation(package.edited())
        # Listing the slides renames their parts, so the names are taken first.
        names = {
            link.target_part: link.target_part.partname[1:]
            for link in deck.part.rels.values()
            if not link.is_external
        }
        seen_pictures: set[str] = set()
        for number, slide in enumerate(deck.slides, 1):
            extract.trail = Trail()
            links = package.links(names[slide.part])
            _write_slide(extract, package, links, slide)
            for link in links.values():
                for comment in package.xml(link.target) if link.kind == "comments" else []:
                    text = comment.findtext("{*}text") or body_text(comment)
                    extract.paragraph(comment_text(text, authors.get(comment.get("authorId"))))
            if any("Equation" in item.get("progId", "") for item in slide.element.iter("{*}oleObj")):
                extract.leave_out("an equation from the old Equation Editor is not read", "slide", number)
            extract.close(slide=number)
            for name in sorted(
                {link.target for link in links.values() if link.kind == "image"} - seen_pictures
            ):
                seen_pictures.add(name)
                write_picture(extract, package.read(name), "slide", number)


def _write_slide(extract: Extract, package: Package, links: dict[str, Link], slide: Any) -> None:
    # python-pptx lists no shape that is wrapped with a fallback, as each with an equation is.
    for wrapper in list(slide.element.iter("{*}AlternateContent")):
        for content in wrapper.findall("{*}Choice[1]/*"):
            wrapper.addprevious(content)
        wrapper.getparent().remove(wrapper)
    title = slide.shapes.title
    if title is not None:
        extract.heading(1, body_text(title.element))
    for shape in _shapes([shape for shape in slide.shapes if shape != title]):
        for text in (
            [body_text(shape.element)]
            if shape.has_text_frame
            else graphic_texts(package, links, shape.element)
        ):
            extract.paragraph(text)
    notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
    if notes is not None:
        extract.paragraph(body_text(notes.element))


def _shapes(shapes: Any) -> Iterator[Any]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _REPEATED_ON_EVERY_SLIDE:
            continue
        if any(is_on(names.get("hidden")) for names in shape.element.iterfind("*/{*}cNvPr")):
            continue
        yield from _shapes(shape.shapes) if isinstance(shape, GroupShape) else [shape]

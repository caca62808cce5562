"""Scans and photographs, with the real OCR engine."""

import io
from contextlib import closing

import docx
import pytest
from PIL import Image, ImageDraw, ImageFont

from surefoot.core import CallContext, Cancelled
from surefoot.retrieval import NotesIndex, indexer
from surefoot.retrieval.readers import ocr, read_document, read_file


def photograph(*lines):
    picture = Image.new("RGB", (480, 50 * len(lines) + 60), "ivory")
    for number, cells in enumerate(lines):
        for column, text in enumerate(cells):
            ImageDraw.Draw(picture).text(
                (20 + 160 * column, 30 + 50 * number), text, "navy", ImageFont.load_default(26)
            )
    return picture


@pytest.mark.parametrize("angle", [3, 180])
def test_a_photographed_table_keeps_its_columns_however_it_is_held(tmp_path, angle):
    picture = photograph(["Group", "Monday", "Friday"], ["Red", "", "Titration"], ["Blue", "Optics", ""])
    picture.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="ivory").save(tmp_path / "a.jpg")
    [section] = read_document(tmp_path / "a.jpg")
    assert section.ocr
    assert section.text.endswith("Group: Red; Friday: Titration\nGroup: Blue; Monday: Optics")


def test_a_pasted_picture_is_read_and_only_its_text_is_marked(tmp_path):
    document = docx.Document()
    document.add_paragraph("See below.")
    photograph(["Bring a pencil"]).save(picture := io.BytesIO(), "PNG")
    document.add_picture(picture)
    document.save(tmp_path / "a.docx")
    found = [(section.text, section.ocr) for section in read_document(tmp_path / "a.docx")]
    assert found == [("See below.", False), ("Bring a pencil", True)]


def test_one_small_line_on_a_blank_page_is_found(tmp_path):
    page = Image.new("RGB", (612, 792), "white")
    ImageDraw.Draw(page).text((50, 50), "Left blank", "black")
    page.save(tmp_path / "a.pdf")
    assert [section.text for section in read_document(tmp_path / "a.pdf")] == ["Left blank"]


def test_reading_a_scan_can_be_cancelled(tmp_path):
    photograph(["Bring a pencil"]).save(tmp_path / "a.png")
    (context := CallContext()).cancel.set()
    with pytest.raises(Cancelled):
        read_file(tmp_path / "a.png", context)


def test_a_scan_is_read_once_ocr_is_installed_and_cited_as_such(tmp_path, home, monkeypatch):
    (notes := tmp_path / "notes").mkdir()
    photograph(["The viva is in room 12"]).save(notes / "scan.pdf", resolution=200)
    with closing(NotesIndex([notes], home)) as index:
        with monkeypatch.context() as patch:
            patch.setattr(ocr, "is_installed", lambda: False)
            patch.setattr(indexer, "has_ocr", lambda: False)
            [skipped] = index.refresh().skipped
        assert skipped.reason.startswith("page 1: no text layer")
        [passage] = index.search("where is the viva?")
        assert (passage.text, passage.locator()) == ("The viva is in room 12", ", page 1 (OCR)")
        assert index.read("scan.pdf").ocr

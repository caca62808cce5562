"""What a person sees in a word processor, a sheet, a slide, a web page or a mail is what is read."""

import datetime
import io
import re
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from PIL import Image
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from surefoot.retrieval.readers import read_file
from surefoot.retrieval.readers.package import zipped

SENTENCE = "Add 50 μg of H₂O to 2^(n+1) tubes, and lose 5 marks."
RUNS = [
    ("Add 50 ", None),
    ("m", "symbol"),
    ("g of H", None),
    ("2", "lowered"),
    ("O to 2", None),
    ("n", "raised"),
    ("+1", "raised"),
    (" tubes, and ", None),
    ("secretly ", "hidden"),
    ("lose ", None),
    ("1", "struck"),
    ("5 marks.", None),
]


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else saved(content))
        return read_file(tmp_path / name)

    return read


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def text_of(document):
    return "\n".join(section.text for section in document.sections)


def repacked(document, edit):
    """`edit` takes the file's parts by name."""
    with zipfile.ZipFile(io.BytesIO(saved(document))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zipped(edit(parts)).getvalue()


def marked_up(templates):
    return "".join(templates.get(look, "{}").format(text) for text, look in RUNS)


def word_file():
    document = docx.Document()
    document.styles.add_style("Gone", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.double_strike = True
    paragraph = document.add_paragraph()
    for text, look in RUNS:
        run = paragraph.add_run(text, style="Gone" if look == "struck" else None)
        run.font.name, run.font.hidden = "Symbol" if look == "symbol" else None, look == "hidden"
        if look in ("raised", "lowered"):
            setattr(run.font, "superscript" if look == "raised" else "subscript", True)
    document.add_comment(run, "Too harsh", author="")
    return document


def open_document():
    looks = {
        "symbol": 'style:font-name="Symbol"',
        "lowered": 'style:text-position="-33% 58%"',
        "raised": 'style:text-position="super 58%"',
        "hidden": 'text:display="none"',
        "struck": 'style:text-line-through-style="solid"',
    }
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
        for name, look in looks.items()
    )
    body = marked_up({name: f'<text:span text:style-name="{name}">{{}}</text:span>' for name in looks})
    names = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "style", "text")
    )
    content = f"""<office:document-content {names}><office:automatic-styles>{styles}</office:automatic-styles>
        <office:body><office:text>
        <text:p>{body}<office:annotation><text:p>Too harsh</text:p></office:annotation></text:p>
        </office:text></office:body></office:document-content>"""
    return zipped({"content.xml": content}).getvalue()


def rich_text():
    words = {"symbol": "f1", "lowered": "sub", "raised": "super", "hidden": "v", "struck": "strike"}
    body = marked_up({look: f"{{{{\\{word} {{}}}}}}" for look, word in words.items()})
    fonts = r"{\fonttbl{\f0\froman Times;}{\f1\froman\fcharset2 Symbol;}}"
    return rf"{{\rtf1\ansi{fonts}\f0 {body}{{\*\annotation Too harsh}}}}".encode()


def web_page():
    tags = {
        "symbol": '<font face="Symbol">{}</font>',
        "lowered": "<sub>{}</sub>",
        "raised": '<span class="up">{}</span>',
        "hidden": '<span style="VISIBILITY: hidden">{}</span>',
        "struck": "<del>{}</del>",
    }
    return f"<style>.up {{vertical-align: super}}</style><p>{marked_up(tags)}</p>".encode()


@pytest.mark.parametrize(
    ("name", "make"), [("a.docx", word_file), ("a.odt", open_document), ("a.rtf", rich_text)]
)
def test_symbols_scripts_strikes_and_comments_in_a_word_processor(read, name, make):
    assert text_of(read(name, make())) == f"{SENTENCE}\n\nComment: Too harsh"


def test_symbols_scripts_and_strikes_in_a_web_page(read):
    assert text_of(read("a.html", web_page())) == SENTENCE


def test_a_web_page_gives_its_numbers_formulas_and_answers(read):
    page = b"""<ol start=3 type=i><li><math><mfrac><mi>m</mi><mi>V</mi></mfrac></math><li>1<sup>1</sup>/<sub>2</sub>
        on the 2<sup>nd</sup></ol><p><input type=checkbox checked>Paid <input value=40><input type=password value=x>"""
    assert text_of(read("a.html", page)) == "iii. $\\frac{m}{V}$\n\niv. 1 1/2 on the 2nd\n\n☒ Paid 40"


def test_a_symbol_that_cannot_be_told_is_shown_and_named(read):
    document = docx.Document()
    run = document.add_paragraph().add_run("Keep at ")
    for font, code in (("Symbol", "F02D"), ("Runes", "F041")):
        run.element.append(parse_xml(f'<w:sym {nsdecls("w")} w:font="{font}" w:char="{code}"/>'))
    found = read("a.docx", document)
    assert text_of(found) == "Keep at −\ufffd"
    assert found.unread[0].startswith("line 1: a symbol")


def test_automatic_numbers_go_on_past_other_text(read):
    document = docx.Document()
    for text, style in (("Boil", "List Number"), ("Wait.", None), ("Cool", "List Number")):
        document.add_paragraph(text, style)
    assert text_of(read("a.docx", document)) == "1. Boil\n\nWait.\n\n2. Cool"


TWO_ROWS = [
    ["Tree", "Shade", "", "Sun", ""],
    ["", "N", "SD", "N", "SD"],
    ["Oak", "1", "", "", "4"],
    ["", "", "2", "", ""],
]
MERGES = [(0, 0, 1, 0), (0, 1, 0, 2), (0, 3, 0, 4), (2, 0, 3, 0)]


def merged_table(table):
    for top, left, bottom, right in MERGES:
        table.cell(top, left).merge(table.cell(bottom, right))
    for r, row in enumerate(TWO_ROWS):
        for c, text in enumerate(row):
            if text:
                table.cell(r, c).text = text


def table_in(suffix):
    if suffix == "docx":
        merged_table((document := docx.Document()).add_table(4, 5))
    elif suffix == "pptx":
        document = pptx.Presentation()
        merged_table(
            document.slides.add_slide(document.slide_layouts[6]).shapes.add_table(4, 5, 0, 0, 9, 9).table
        )
    else:
        document = openpyxl.Workbook()
        for row in TWO_ROWS:
            document.active.append(row)
        for top, left, bottom, right in MERGES:
            document.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return document


def strict(parts):
    usual = rb"http://schemas.openxmlformats.org/(?!package|markup)(\w+)/2006/"
    return {name: re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", data) for name, data in parts.items()}


@pytest.mark.parametrize("edit", [dict, strict], ids=["usual", "strict"])
@pytest.mark.parametrize("suffix", ["docx", "pptx", "xlsx"])
def test_values_under_two_header_rows_and_merged_cells(read, suffix, edit):
    assert text_of(read(f"a.{suffix}", repacked(table_in(suffix), edit))).split("\n") == [
        "Tree | Shade N | Shade SD | Sun N | Sun SD",
        "Tree: Oak; Shade N: 1; Sun SD: 4",
        "Tree: Oak; Shade SD: 2",
    ]


def test_a_missing_picture_does_not_spoil_its_file(read):
    document = docx.Document()
    Image.new("RGB", (9, 9)).save(picture := io.BytesIO(), "PNG")
    document.add_picture(picture)
    document.add_paragraph("Still here.")
    broken = repacked(
        document, lambda parts: {name: data for name, data in parts.items() if "media" not in name}
    )
    assert text_of(read("a.docx", broken)) == "Still here."


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (12.5, '0.0" mg"', "12.5 mg"),
        (12.5, "0.0 mg", "12.5 mg"),
        (4, "0°C", "4°C"),
        (12.5, "0.0_%", "12.5"),
        (1200, "[$R$-416] #,##0.00", "R$ 1,200.00"),
        (0.004, "0.00", "0.00 (0.004 unrounded)"),
        (1.5625, "[h]:mm", "37:30:00"),
        (datetime.date(2024, 3, 1), "mmm-yy", "March 2024"),
        (datetime.date(2024, 3, 1), "dddd", "Friday 2024-03-01"),
        (CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6")), "General", "10^6"),
        (CellRichText(TextBlock(InlineFont(strike=True), "1"), "5"), "General", "5"),
    ],
)
def test_a_cell_reads_as_its_format_shows_it(read, value, code, shown):
    book = openpyxl.Workbook()
    book.active["A1"] = value
    book.active["A1"].number_format = code
    assert text_of(read("a.xlsx", book)) == shown


def test_what_a_sheet_hides_or_never_calculated_is_named(read):
    book = openpyxl.Workbook()
    for row in (["Item", "Code", "Total"], ["Pen", "x1", "=2*3"], ["Old", "x2", 4]):
        book.active.append(row)
    book.active["A2"].comment = Comment("Blue ink", "Ann")
    book.active.row_dimensions[3].hidden = book.active.column_dimensions["B"].hidden = True
    book.create_sheet("Pins").append([1234])
    book["Pins"].sheet_state = "veryHidden"
    found = read("a.xlsx", book)
    assert text_of(found) == "Item | Total\nItem: Pen [Comment: Blue ink]; Total: =2*3 (never calculated)"
    assert [part.partition(":")[0] for part in found.unread] == [
        "sheet Pins",
        "cell Sheet!C2",
        "row 3",
        "column B",
    ]


def test_charts_keep_their_dates_units_and_points(read):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    weeks, points = CategoryChartData(), XyChartData()
    weeks.categories = [datetime.date(2025, 2, 3), datetime.date(2025, 2, 10)]
    weeks.add_series("Present", [None, 0.67], number_format="0%")
    points.add_series("Light").add_data_point(5, 0.137)
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, weeks)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 10, 9, 9, points)
    assert text_of(read("a.pptx", deck)) == "Present | 2025-02-10: 67%\n\nLight | 5: 0.137"


def test_a_slide_gives_its_equation_and_comment(read):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text = "So "
    root = f"<m:oMath {nsdecls('m')}><m:rad><m:deg/><m:e><m:r><m:t>x</m:t></m:r></m:e></m:rad></m:oMath>"
    link = '<Relationship Id="c" Type="http://example.org/comments" Target="../notes.xml"/></Relationships>'

    def edit(parts):
        slide, links = "ppt/slides/slide1.xml", "ppt/slides/_rels/slide1.xml.rels"
        parts[slide] = parts[slide].replace(b"</a:r>", f"</a:r><m>{root}</m>".encode())
        parts[links] = parts[links].replace(b"</Relationships>", link.encode())
        return parts | {"ppt/notes.xml": "<cmLst><cm><text>Prove it</text></cm></cmLst>"}

    assert text_of(read("a.pptx", repacked(deck, edit))) == "So $\\sqrt{x}$\n\nComment: Prove it"


def test_mail_gives_its_headers_and_richest_body_and_names_its_attachments(read):
    message = EmailMessage()
    message["Subject"], message["From"] = "Café viva", "Zoë <zoe@example.org>"
    message.set_content("At 9 10.")
    message.add_alternative("<p>At <s>9</s> 10 in the café.</p>", "html", charset="latin-1", cte="base64")
    message.add_attachment(b"%PDF", "application", "pdf", filename="map.pdf")
    found = read("a.eml", message.as_bytes())
    assert text_of(found) == "Café viva\n\nFrom: Zoë <zoe@example.org>\n\nAt 10 in the café."
    assert found.unread[0].startswith("attachment map.pdf:")

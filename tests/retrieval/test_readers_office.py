"""Word, PowerPoint, spreadsheets, web pages and EPUB."""

import datetime
import zipfile

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from surefoot.retrieval.document import Unreadable
from surefoot.retrieval.readers import read_document

GRADES = [["Name", "Score", "Room"], ["Ada", "91", "B2"], ["Bo", "78", "C4"]]


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        path = tmp_path / name
        if isinstance(content, str):
            path.write_bytes(content.encode())
        elif isinstance(content, dict):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for member, data in content.items():
                    archive.writestr(member, data)
        else:
            content.save(path)
        return read_document(path)

    return read


def fill(table):
    for row, cells in enumerate(GRADES):
        for column, text in enumerate(cells):
            table.cell(row, column).text = text


def by_cell(sections):
    return {section.cell: section.text for section in sections}


def test_word_keeps_headings_and_tables_in_order(read):
    document = docx.Document()
    document.add_heading("Course", 1)
    document.add_paragraph("About 10").add_run("6").font.superscript = True
    document.add_heading("Grades", 2)
    fill(document.add_table(3, 3))
    document.add_paragraph("That is all.")
    document.sections[0].footer.paragraphs[0].text = "Autumn term"
    first, second, footer = read("a.docx", document)
    assert (first.text, second.heading, footer.text) == (
        "Course\n\nAbout 10^6",
        "Course > Grades",
        "Autumn term",
    )
    assert second.text.endswith("Name: Bo; Score: 78; Room: C4\n\nThat is all.")
    assert second.start_line > first.start_line + first.text.count("\n")


def test_word_accepts_tracked_changes_and_reads_controls_and_equations(read):
    document = docx.Document()
    xml = f"""<w:sdt {nsdecls("w", "m")}><w:sdtContent><w:p>
        <w:del><w:r><w:delText>Old</w:delText></w:r></w:del><w:ins><w:r><w:t>New:</w:t></w:r></w:ins>
        <m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2n</m:t></m:r></m:den></m:f></m:oMath>
        </w:p></w:sdtContent></w:sdt>"""
    document.element.body.insert(0, parse_xml(xml))
    assert read("a.docx", document)[0].text == r"New:$\frac{1}{2n}$"


def test_a_merged_word_cell_labels_each_of_its_rows(read):
    document = docx.Document()
    table = document.add_table(3, 3)
    fill(table)
    table.cell(1, 2).merge(table.cell(2, 2)).text = "Hall"
    assert read("a.docx", document)[0].text.endswith("Name: Bo; Score: 78; Room: Hall")


def test_slides_give_groups_tables_charts_and_notes(read):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Results"
    fill(slide.shapes.add_table(3, 3, 0, 500, 900, 900).table)
    slide.shapes.add_group_shape().shapes.add_textbox(0, 100, 9, 9).text = "In a\vgroup"
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Rain", [3, 5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 2000, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Say it slowly."
    [section] = read("a.pptx", deck)
    assert (section.slide, section.heading) == (2, "Results")
    assert section.text.startswith("Results\n\nIn a\ngroup")
    assert section.text.endswith("Name: Bo; Score: 78; Room: C4\n\nRain | May: 3; June: 5\n\nSay it slowly.")


def test_a_workbook_row_names_its_columns_and_shows_its_units(read):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Term 1")
    for row in (["Marks"], [], [None, "Task", "Weight", "Due", "Fee"]):
        sheet.append(row)
    sheet.append([None, "Essay", 0.07, datetime.date(2025, 3, 4), 0.1 + 0.2])
    sheet["C4"].number_format, sheet["E4"].number_format = "0%", "[$€-407]0.00"
    assert by_cell(read("a.xlsx", book)) == {
        "Term 1!A1": "Marks",
        "Term 1!B3": "Task | Weight | Due | Fee",
        "Term 1!B4": "Task: Essay; Weight: 7%; Due: 2025-03-04; Fee: €0.30",
    }


def test_a_sparse_sheet_is_read_to_its_far_corner(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "near", "far"
    assert by_cell(read("a.xlsx", book)) == {"Sheet!A1": "near", "Sheet!XFD1048576": "far"}


@pytest.mark.parametrize(
    "text",
    [
        "Name,Score,Room\nAda,91,B2\nBo,78,C4\n",
        "\ufeffName;Score;Room\r\nAda;91;B2\r\nBo;78;C4\r\n;;\r\n",
        "sep=;\nName;Score;Room\nAda;91;B2\nBo;78;C4",
        "Name\tScore\tRoom\t\nAda\t91\tB2\t\nBo\t78\tC4\t\n",
        'Marks, autumn\n\n"Name", "Score", "Room"\nAda, 91, B2\n\nBo, 78, C4\n',
        "Marks,,\nName,Score,Room\nAda,91,B2\nName,Score,Room\nBo,78,C4\n",
        'Name,Score,Room\nAda,91,"B2\nBo,78,C4\n',
        "Day,Hours\nMonday,2\n\nName,Score,Room\nBo,78,C4\n",
        "Name,Score,Room\nAda,91,B2\n\nCy,absent,B2\nBo,78,C4\n",
    ],
)
def test_csv_as_people_save_it(read, text):
    assert read("a.csv", text)[-1].text == "Name: Bo; Score: 78; Room: C4"


@pytest.mark.parametrize(
    ("text", "cell", "row"),
    [
        ("Ada,91\nBo,78\n", "A2", "Bo | 78"),
        ("Ada,91,4,7\nBo,,,8\n", "A2", "Bo | | | 8"),
        ("Ada,1815,1852\nBo,1901,1977\n", "A2", "Bo | 1901 | 1977"),
        ("Name,2024,Note\nAda,81,good\n", "A2", "Name: Ada; 2024: 81; Note: good"),
        ("Name,1/3/2024,8/3/2024\nAda,,away\n", "A2", "Name: Ada; 8/3/2024: away"),
        ("Dose,5,10,20\nRats,9,,3\n", "A2", "Dose: Rats; 5: 9; 20: 3"),
        ("Name,Score,Room\n,pending,B\nBo,55,C\n", "A3", "Name: Bo; Score: 55; Room: C"),
        ('Item,Size,Cost\nTV,"27 in,200\nLead,2 m,5\nTab,14",9\n', "A3", "Item: Lead; Size: 2 m; Cost: 5"),
        (",Sun,,Shade,\nTree,N,SD,N,SD\nOak,1,,,4\n", "A3", "Tree: Oak; Sun N: 1; Shade SD: 4"),
        ("Land,2023,2024\nPeru,5,6\n", "A2", "Land: Peru; 2023: 5; 2024: 6"),
        ("Town,Rain\n,mm\nLima,9\n", "A3", "Town: Lima; Rain mm: 9"),
        ("Town,Heat,\n,Low,High\nLima,9,20\n", "A3", "Town: Lima; Heat Low: 9; Heat High: 20"),
        ("Name,Score\nAda,ill\nBo,78\n", "A3", "Name: Bo; Score: 78"),
        ("Name,Note\nAda,\x1b[32mgood\x1b[0m\n" + "Bo,fine\n" * 50, "A2", "Name: Ada; Note: good"),
        ("Item;Price, net\nTea;1,50\n", "A2", "Item: Tea; Price, net: 1,50"),
        ('Term,Meaning\nx,"two\nlines"\ny,one,extra\n', "A3", "Term: y; Meaning: one; extra"),
    ],
)
def test_csv_headers_are_told_from_data(read, text, cell, row):
    assert by_cell(read("a.csv", text))[cell] == row


def test_too_many_rows_are_refused(read):
    with pytest.raises(Unreadable, match="100,000 rows"):
        read("a.csv", "1,2\n" * 100_001)


@pytest.mark.parametrize("suffix", ["docx", "pptx", "xlsx", "epub"])
def test_a_zip_bomb_is_refused_unopened(read, suffix):
    with pytest.raises(Unreadable, match="unpacked"):
        read(f"a.{suffix}", {"picture.png": bytes(101_000_000)})


def test_an_encrypted_office_file_says_so(tmp_path):
    (tmp_path / "a.docx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with pytest.raises(Unreadable, match="password"):
        read_document(tmp_path / "a.docx")


def test_a_web_page_gives_its_article(read):
    page = """<title>Site</title><style>p {}</style><nav>Home</nav><main><h1>Cells</h1><script>go()</script>
        <p>A caf&eacute; has <b>10</b><sup>6</sup>
        cel<!-- x -->ls.<br>Really.</p><p hidden>Secret</p><pre>if x:\n    y()</pre><h2>Marks</h2>
        <table><tr><th>Room<th>Name<tr><td rowspan=2>B2<td>Ada<tr><td>Bo</table>
        After.</main><footer>Legal</footer>"""
    assert [(section.heading, section.text) for section in read("a.html", page)] == [
        ("Cells", "Cells\n\nA café has 10^6 cells.\nReally.\n\nif x:\n    y()"),
        ("Cells > Marks", "Marks\n\nRoom | Name\nRoom: B2; Name: Ada\nRoom: B2; Name: Bo\n\nAfter."),
    ]


def test_deep_nesting_is_read_whole_or_refused(read):
    assert read("a.html", "<div>" * 1500 + "Deep.")[0].text == "Deep."
    with pytest.raises(Unreadable, match="nested"):
        read("a.html", "Shallow." + "<div>" * 3000 + "Deep.")


BOOK = {
    "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
    "book/a.opf": """<package xmlns="http://www.idpf.org/2007/opf">
        <item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>
        <item id="z" href="z%201.xhtml" media-type="application/xhtml+xml"/>
        <itemref idref="z"/><itemref idref="a"/></package>""",
    "book/a.xhtml": "<html><head><title/></head><body><h1>Two</h1><p>Later.</p></body></html>",
    "book/z 1.xhtml": '<?xml version="1.0" encoding="utf-8"?><body><h1>One</h1><p>Café.</p></body>',
}


def test_a_book_is_read_in_the_order_of_its_spine(read):
    assert [section.text for section in read("a.epub", BOOK)] == ["One\n\nCafé.", "Two\n\nLater."]


def test_a_book_with_drm_says_so(read):
    lock = {"META-INF/encryption.xml": '<encryption><CipherReference URI="book/a.xhtml"/></encryption>'}
    with pytest.raises(Unreadable, match="DRM"):
        read("a.epub", BOOK | lock)

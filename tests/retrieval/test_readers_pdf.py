import pytest

from surefoot.retrieval.document import Unreadable
from surefoot.retrieval.readers import ocr, read_document, read_file

LEFT = [
    "Plants turn the light of the sun",
    "into sugar inside their leaves and",
    "give off oxygen while they do",
    "so on every day of the year.",
]
RIGHT = [
    "Animals eat that sugar and then",
    "burn it slowly in all their cells to",
    "get the energy that they need",
    "for moving and for keeping warm.",
]


def at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def column(x, lines, top=600):
    return [at(x, top - 12 * n, line) for n, line in enumerate(lines)]


def pdf(*pages, trailer="", font="", annotations=()):
    """The smallest PDF with these content streams. Object 4 maps every glyph to NUL, for `font` to name."""

    def stream(content):
        return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"

    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    glyphs = " ".join(f"<{code:02x}> <0000>" for code in range(1, 9))
    added = " ".join(f"{5 + 2 * len(pages) + n} 0 R" for n in range(len(annotations)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{added}] >> >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>",
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {font} >>",
        stream(f"begincmap 8 beginbfchar {glyphs} endbfchar endcmap"),
    ]
    for n, page in enumerate(pages):
        resources = "/Resources << /Font << /F1 3 0 R >> >> " + f"/Annots [{added}]"
        objects += [
            f"<< /Type /Page /Parent 2 0 R {resources} /Contents {6 + 2 * n} 0 R >>",
            stream("".join(page)),
        ]
    objects += [f"<< /Type /Annot {annotation} >>" for annotation in annotations]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + end).encode("latin-1")


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.pdf").write_bytes(content)
        return read_document(tmp_path / "a.pdf")

    return read


@pytest.mark.parametrize("drawn", ["by column", "by row", "by row, off level"])
def test_two_columns_are_read_one_after_the_other(read, drawn):
    left, right = column(72, LEFT), column(320, RIGHT, top=594 if "off" in drawn else 600)
    body = left + right if drawn == "by column" else [a + b for a, b in zip(left, right, strict=True)]
    [section] = read(pdf([at(150, 650, "How living things get their energy", size=18), *body]))
    assert section.heading == "How living things get their energy"
    assert section.text.split("\n\n")[1:] == [" ".join(LEFT), " ".join(RIGHT)]


def test_a_table_keeps_its_rows(read):
    weeks, topics = (
        [f"Week {n} of the autumn term" for n in range(5)],
        [f"Chapter {n} and its exercises" for n in range(5)],
    )
    [section] = read(pdf([a + b for a, b in zip(column(72, weeks), column(320, topics), strict=True)]))
    assert section.text.split("\n\n") == [f"{a} {b}" for a, b in zip(weeks, topics, strict=True)]


def test_broken_words_are_mended_and_compounds_keep_their_hyphen(read):
    lines = [
        "A long-term plan needs regular-",
        "isation, and so does a long-",
        "term view of a non-",
        "Gaussian distri-",
    ]
    first, second = read(pdf(column(72, lines), column(72, ["bution. It ends here."])))
    assert first.text == (
        "A long-term plan needs regularisation, and so does a long-term view of a non-Gaussian distribution."
    )
    assert (second.text, second.page) == ("It ends here.", 2)


def test_page_numbers_go_and_a_running_header_stays_once(read):
    pages = [
        [
            at(72, 760, "Biology 101"),
            at(72, 720, f"Question {n}"),
            *column(72, LEFT),
            at(300, 40, f"Page {n + 83} of 90"),
        ]
        for n in (1, 2, 3)
    ]
    sections = read(pdf(*pages))
    assert [section.page for section in sections] == [1, 2, 3]
    assert [section.text.split("\n\n")[:-1] for section in sections] == [
        ["Biology 101", "Question 1"],
        ["Question 2"],
        ["Question 3"],
    ]
    assert sections[0].start_line < sections[1].start_line < sections[2].start_line


def test_pages_keep_their_numbers_past_a_blank_one(read):
    sections = read(pdf([at(72, 720, "First fact.")], [], [at(72, 720, "Last fact.")]))
    assert [(section.page, section.text) for section in sections] == [(1, "First fact."), (3, "Last fact.")]


def test_a_power_is_not_run_into_its_base(read):
    page = "BT /F1 10 Tf 72 600 Td (About 10) Tj /F1 7 Tf 4 Ts (6) Tj /F1 10 Tf 0 Ts ( in 106 dishes.) Tj ET"
    assert read(pdf([page]))[0].text == "About 10^6 in 106 dishes."


PASSWORD = (
    f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>]"
)
BAD = {
    "no text layer": pdf(["q 99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"]),
    "password": pdf(column(72, LEFT), trailer=PASSWORD),
    "truncated": pdf(column(72, LEFT))[:300],
    "no readable text": pdf([at(72, 600, r"\001\002\003\004" * 9)], font="/ToUnicode 4 0 R"),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_pdf_is_refused_with_its_cause(read, cause):
    with pytest.raises(Unreadable, match=cause):
        read(BAD[cause])


def test_a_sign_that_cannot_be_told_is_shown_and_named(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf([at(72, 600, r"Add 50 \001g now.")], font="/ToUnicode 4 0 R"))
    document = read_file(tmp_path / "a.pdf")
    assert document.sections[0].text == "Add 50 \ufffdg now."
    assert [part[:16] for part in document.unread] == ["page 1: a symbol"]


def test_scans_among_text_pages_are_named_with_the_command_that_reads_them(tmp_path):
    scan = "q 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"
    stamped = [scan, at(72, 20, "Scanned by phone")]
    (tmp_path / "a.pdf").write_bytes(pdf(column(72, LEFT), [scan], [scan], [scan], [], stamped))
    unread = read_file(tmp_path / "a.pdf").unread
    assert [part.partition(":")[0] for part in unread] == ["pages 2-4", "page 6"]
    assert all("pip install rapidocr" in part for part in unread)


def rule(x, y, to_x, to_y):
    return f"0.4 w {x} {y} m {to_x} {to_y} l S\n"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ([at(72, 600, "Rate 10"), at(107, 604, "-3", 7), at(116, 600, "now")], "Rate 10^-3 now"),
        ([at(72, 600, "CO"), at(87, 598, "2", 7), at(94, 600, "rose")], "CO₂ rose"),
        ([at(72, 600, "Of 2"), at(91, 604, "n+1", 7)], "Of 2^(n+1)"),
        (
            [
                at(72, 600, "It is"),
                at(97, 604.5, "1", 7),
                rule(95, 602.5, 103, 602.5),
                at(95, 596, "12", 7),
                at(107, 600, "in all"),
            ],
            "It is 1/12 in all",
        ),
        ([at(72, 600, "Lose 15 marks"), rule(96.5, 603, 102, 603)], "Lose 5 marks"),
        ([at(72, 600, "Lose 15 marks"), rule(96.5, 599, 108, 599)], "Lose 15 marks"),
        ([at(72, 600, "Lose 15 marks"), rule(20, 603, 500, 603)], "Lose 15 marks"),
        ([r"BT /F1 10 Tf 72 600 Td [(G) -110 (\310) 443 (odel)] TJ ET"], "Gödel"),
        ([at(73.7, 602, r"\302"), at(72, 600, "Ecole")], "École"),
    ],
    ids=[
        "power",
        "index",
        "long power",
        "fraction",
        "struck",
        "underlined",
        "ruled paper",
        "accent",
        "capital",
    ],
)
def test_what_position_alone_says_is_read(read, page, text):
    assert read(pdf(page))[0].text == text


def test_a_sentence_that_crosses_a_page_stays_whole(read):
    first, second = read(pdf(column(72, LEFT[:2]), column(72, [*LEFT[2:], "Next topic."])))
    assert (first.text, second.text) == (" ".join(LEFT), "Next topic.")


def table(rows, is_ruled, top=600):
    cells = [
        at(76 + 90 * c, top - 20 * r, text)
        for r, row in enumerate(rows)
        for c, text in enumerate(row)
        if text
    ]
    right, bottom = 72 + 90 * len(rows[0]), top + 14 - 20 * len(rows)
    across = [rule(72, y, right, y) for y in range(bottom, top + 15, 20)]
    return cells + (across + [rule(x, bottom, x, top + 14) for x in range(72, right + 1, 90)]) * is_ruled


ROTA = [["Group", "Monday", "Friday"], ["Red", "", "Titration"], ["Blue", "Optics", ""]]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_a_value_beside_a_blank_keeps_its_column_also_on_the_next_page(read, is_ruled):
    more = [["Green", "Ethics", "Botany"], ["Gold", "", "Optics"]]
    first, second = read(pdf(table(ROTA, is_ruled), table(more, is_ruled)))
    assert first.text.split("\n")[1:] == ["Group: Red; Friday: Titration", "Group: Blue; Monday: Optics"]
    assert second.text.endswith("Group: Green; Monday: Ethics; Friday: Botany\nGroup: Gold; Friday: Optics")


def test_a_name_centred_over_two_columns_names_both(read):
    rows = [["Tree", "Mean", "SD", "Mean", "SD"], ["Oak", "12", "", "", "2.3"], ["Elm", "", "1.6", "27", ""]]
    [section] = read(pdf([at(203, 620, "Shade"), at(389, 620, "Sun"), *table(rows, is_ruled=False)]))
    assert section.text.endswith(
        "Tree: Oak; Shade Mean: 12; Sun SD: 2.3\nTree: Elm; Shade SD: 1.6; Sun Mean: 27"
    )


def test_right_to_left_text_is_read_in_the_order_of_typing(read):
    names = "/afii57415 /afii57444 /afii57445 /afii57427 /uniFEFB"
    font = f"/Encoding << /Differences [65 {names}] >> /FirstChar 32 /LastChar 69 /Widths [{'500 ' * 38}]"
    assert read(pdf([at(72, 600, "25 CED CBA")], font=font))[0].text == "الم سلام 25"


def test_form_answers_stand_by_their_labels_and_notes_by_their_page(read):
    labels = [
        at(72, 600, "Budget:"),
        at(72, 560, "Title"),
        at(90, 500, "Vegan"),
        at(72, 400, "Old fact. New fact."),
    ]
    annotations = [
        "/Subtype /Widget /FT /Tx /T (a) /V (740 euros) /Rect [200 594 400 612]",
        "/Subtype /Widget /FT /Tx /T (b) /V (Lichens) /Rect [72 535 400 553]",
        "/Subtype /Widget /FT /Btn /T (c) /V /Yes /AS /Yes /AP << /N << /Yes 4 0 R >> >> /Rect [72 498 82 508]",
        "/Subtype /StrikeOut /Rect [72 397 111 409] /QuadPoints [72 409 111 409 72 397 111 397]",
        "/Subtype /Highlight /T (Ann) /Contents (Cite this) /Rect [0 0 9 9] "
        "/QuadPoints [112 409 160 409 112 397 160 397]",
    ]
    assert read(pdf(labels, annotations=annotations))[0].text.split("\n\n") == [
        "Budget: 740 euros",
        "Title",
        "Lichens",
        "☒ Vegan",
        "New fact.",
        'Comment by Ann on "New fact.": Cite this',
    ]

"""Finding a note by its folder, its date or its front matter, and reading an earlier version's index."""

import sqlite3
from contextlib import closing

import openpyxl
import pytest

from surefoot.retrieval import NotesIndex
from surefoot.retrieval.dates import Day, dates_in, dates_in_query

SUBJECTS = ["Law", "Art", "Music", "Latin", "Logic", "Dance", "Drama", "Ethics", "Greek", "Botany", "Zoology"]
NOTES = {
    **{f"CS{n}0 {subject}/exam.md": f"The exam is in room {n}." for n, subject in enumerate(SUBJECTS)},
    **{f"Law/week{n:02}/todo.md": f"Read case {n + 40}." for n in range(1, 7)},
    **{f"diary/2025-04-{day:02}.md": f"Walked {day + 30} minutes." for day in range(1, 13)},
    "diary/2025/06/09.md": "Swam.",
    "diary/21st July 2024.md": "Cycled.",
    **{f"ml/{n}.md": f"---\ncourse: machine learning\n---\nA model learns in step {n}." for n in range(6)},
    "papers/a.md": "---\naliases: [pasture study]\njournal: Grassland Letters\n---\nStocking raised the humus.",
    "papers/b.md": "---\naliases: [reef survey]\njournal: Coral Review\n---\nWarm water bleached it.",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    for name, text in NOTES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with closing(NotesIndex([folder], tmp_path_factory.mktemp("store"))) as index:
        yield index


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("where is the zoology exam?", "The exam is in room 10."),
        ("CS30 exam room", "The exam is in room 3."),
        ("what do I read for law in week 4?", "Read case 44."),
        ("what did I do on 8 April?", "Walked 38 minutes."),
        ("notes from the ninth of June", "Swam."),
        ("21/07/2024", "Cycled."),
        ("what did I do in July?", "Cycled."),
    ],
)
def test_a_note_is_found_by_its_folder_or_date(index, query, text):
    assert index.search(query)[0].text == text


def test_front_matter_leads_to_its_note_and_answers_for_itself(index):
    assert "Stocking raised the humus." in [
        found.text for found in index.search("what did the pasture study find?", 2)
    ]
    assert any("Coral Review" in found.text for found in index.search("which journal wrote of bleaching?", 2))


def test_front_matter_that_many_notes_share_is_no_hit(index):
    assert all(found.text.startswith("A model") for found in index.search("machine learning course"))


@pytest.mark.parametrize(
    "typed",
    [
        "2025-04-08",
        "20250408_1200",
        "8.4.2025",
        "04-08-25",
        "Apr 8th, 2025",
        "8Apr2025",
        "8 de abril",
        "8. April",
        "2025年4月8日",
        "8/4",
    ],
)
def test_a_date_is_known_however_it_is_typed(typed):
    days = dates_in(f"log {typed}.md")
    assert any(day.day and day.could_be(Day(2025, 4, 8)) for day in days)
    assert not any(day.could_be(Day(2025, 4, 9)) for day in days)


@pytest.mark.parametrize(
    "query", ["what may go wrong?", "section 2.4", "version 2.4.1", "a rate of 0.01", "is 1/4 enough?"]
)
def test_other_words_and_numbers_are_no_dates(query):
    assert dates_in_query(query) == []


def test_an_index_of_format_2_opens_and_its_files_are_read_again(tmp_path, index):
    (notes := tmp_path / "notes").mkdir()
    book = openpyxl.Workbook()
    book.active.append(["Caffeine", 12.5, "=1+1"])
    book.active["B1"].number_format = '0.0" mg"'
    book.save(notes / "doses.xlsx")
    with closing(NotesIndex([notes], tmp_path / "store")) as earlier:
        earlier.embedder = index.embedder
        earlier.refresh()
        with closing(sqlite3.connect(next(earlier.store.glob("*.sqlite3")))) as connection:
            connection.executescript(
                """ALTER TABLE files DROP COLUMN unread; ALTER TABLE chunks DROP COLUMN ocr; PRAGMA user_version = 2;
                ALTER TABLE files DROP COLUMN language; ALTER TABLE files DROP COLUMN num_chunks;
                ALTER TABLE chunks DROP COLUMN is_fenced; DROP TABLE word_vectors;
                UPDATE files SET stamp = '3.1' || substr(stamp, instr(stamp, ' ')),
                    digest = '3.1' || substr(digest, instr(digest, ' '));
                UPDATE chunks SET text = 'Caffeine | 12.5';"""
            )
        report = earlier.refresh()
        assert (report.updated, report.skipped) == (1, [])
        assert earlier.passages("doses.xlsx")[0].text.startswith("Caffeine | 12.5 mg")
        assert [part.reason[:14] for part in earlier.refresh().unread] == ["cell Sheet!C1:"]
        assert earlier.search("how much caffeine?") == earlier.passages("doses.xlsx")

"""Notes and questions in the six languages."""

from contextlib import closing
from pathlib import Path

import pytest

from surefoot.core import CallContext
from surefoot.retrieval import DEFAULT_EMBEDDER, NotesIndex, SearchAids, embedder_choice
from surefoot.retrieval.database import open_database
from surefoot.retrieval.embedder_choice import MULTILINGUAL_EMBEDDER
from surefoot.retrieval.languages import language_of
from surefoot.retrieval.words import query_terms

NOTES = {
    "English": "The ponies were sleeping in the barn when the storm came.",
    "French": "Les chevaux sont nourris par le fermier dans la matinée.",
    "Spanish": "Las canciones del coro se ensayan en la iglesia los lunes.",
    "German": "Die Bücher werden nach der Vorlesung in die Bibliothek gebracht.",
    "Italian": "Gli alberghi della città sono chiusi per tutto l'inverno.",
    "Portuguese": "Os aviões não decolam quando há nevoeiro no aeroporto.",
}
INFLECTED = dict(zip(NOTES, ["pony", "cheval", "cancion", "Buch", "albergo", "decolar"], strict=True))


def write(folder, languages):
    folder.mkdir()
    for language in languages:
        (folder / f"{language}.txt").write_text(NOTES[language], encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    with closing(NotesIndex([write(folder / "notes", NOTES)], folder / "store")) as index:
        yield index


@pytest.mark.parametrize("language", NOTES)
def test_a_word_is_found_in_another_inflection(index, language, monkeypatch):
    monkeypatch.setattr(index, "aids", SearchAids(meaning=False, sentences=False, spelling=False))
    assert language_of(NOTES[language]) == language
    assert [passage.text for passage in index.search(INFLECTED[language])] == [NOTES[language]]
    assert [passage.text for passage in index.mentions(INFLECTED[language])] == [NOTES[language]]


@pytest.mark.parametrize(
    "query, language",
    [
        ("wann singen wir gemeinsam?", "Spanish"),
        ("pourquoi les vols sont-ils annulés ?", "Portuguese"),
        ("can I get a hotel room in January?", "Italian"),
    ],
)
def test_a_question_finds_a_note_in_another_language(index, query, language):
    assert index.search(query)[0].text == NOTES[language]


def test_a_later_run_keeps_the_multilingual_embedder_and_loads_no_model(index):
    index.refresh()
    later, tasks = NotesIndex(index.roots, index.store), []
    assert later.refresh(CallContext(tasks.append)).unchanged == len(NOTES)
    assert (later.embedder.name, tasks) == (MULTILINGUAL_EMBEDDER, [])
    assert sorted(later.languages()) == sorted(NOTES)
    with open_database(index.store / f"{later.embedder.fingerprint}.sqlite3") as database:
        assert all(map(database.holds, NOTES.values()))


def test_without_the_multilingual_embedder_search_goes_on_and_says_so(tmp_path, home, monkeypatch):
    monkeypatch.setattr(embedder_choice, "MULTILINGUAL_EMBEDDER", str(tmp_path / "missing"))
    tasks = []
    with closing(NotesIndex([write(tmp_path / "notes", ["French", "German"])], home)) as index:
        [best] = index.search("cheval", 1, CallContext(lambda progress: tasks.append(progress.task)))
    assert (Path(best.path).stem, index.embedder.name) == ("French", DEFAULT_EMBEDDER)
    assert sum("not in English" in task for task in tasks) == 1


@pytest.mark.parametrize(
    "text", ["MIT admissions", "passed: no\n" * 90, "y = a * e + o", "de,es,la,7\n" * 90]
)
def test_a_few_words_that_other_languages_share_do_not_change_the_language(text):
    assert language_of(text) in ("", "English")


def test_only_the_stop_words_of_the_querys_language_are_left_out():
    assert query_terms("Wofür ist die Lernrate über null?", "German") == ["wofür", "lernrate", "null"]
    assert query_terms("why do units die?") == ["units", "die"]

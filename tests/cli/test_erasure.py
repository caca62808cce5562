"""What is forgotten, or edited out of a note, is looked for in every byte of the state folder."""

import ast
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import pytest
from app.fixtures import files_holding

from surefoot.app import Assistant, load_settings, open_code_runner
from surefoot.app.experiments.training_data import with_data
from surefoot.app.history.records import Records
from surefoot.app.state import STORED_FOLDERS, TEXTLESS_FILES
from surefoot.core import Answer, Checked, Finished, Prompted, Reply, UserMessage
from surefoot.jobs import Job
from surefoot.jobs.store import JobStore
from surefoot.training import TrainSpec
from surefoot.training.data.corpus import digest

WORD = "zqxkvbril7"
SECRET = f'The café’s safe opens with "{WORD}" and a quarter turn to the left.'
OTHER = "Water the fern on Sundays."


@pytest.fixture
def diary(tmp_path):
    (folder := tmp_path / "diary").mkdir()
    (folder / "monday.md").write_text(f"{OTHER}\n{SECRET}\n", "utf-8")
    return folder


@pytest.fixture
def ask(surefoot):
    return lambda question, *flags: surefoot("ask", question, *flags, "--json").json["conversation_id"]


def running(code):
    return "call run_python " + json.dumps({"code": code})


def conversations(home):
    return {folder.name for folder in home.glob("conversations/*")}


def add_job(home, id, sources=(), **spec):
    """A finished training, as far as its files show."""
    store = JobStore(home / "jobs")
    (checkpoint := store.folder_of(id) / "output" / "checkpoint").mkdir(parents=True)
    (checkpoint / "model.safetensors").write_bytes(b"\0weights")
    (checkpoint / "training_manifest.json").write_text(json.dumps({"sources": sources}))
    order = {"kind": "training", "spec": spec, "settings": {"notes": [str(home.with_name("diary"))]}}
    (store.folder_of(id) / "job.json").write_text(json.dumps(order))
    fields = {"created": datetime.now(UTC), "output": checkpoint.parent, "checkpoint": str(checkpoint)}
    with store.enqueuing(Job(id=id, kind="training", state="succeeded", spec=spec, **fields), lambda: None):
        return checkpoint


def run_eval(surefoot, notes):
    (data := notes.with_name("questions.jsonl")).write_text(
        '{"id": 1, "question": "safe", "evidence": "turn"}'
    )
    return Path(surefoot("eval", "run", "retrieval", "--data", data, "--notes", notes, "--json").json["log"])


def index_of(home):
    [file] = home.glob("index/*.sqlite3")
    return closing(sqlite3.connect(file, isolation_level=None))


def test_all_that_the_code_keeps_in_the_state_folder_is_known_to_erasure():
    root, names = Path(__file__).parents[2], set()
    for file in (file for top in root.glob("*/py.typed") for file in top.parent.rglob("*.py")):
        module = ".".join(["surefoot", *file.relative_to(root).with_suffix("").parts])
        for node in ast.walk(ast.parse(file.read_bytes())) if "sandbox" not in module else ():
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
                left, right = ast.unparse(node.left), node.right
                if left.endswith(("home", "default_home()", "default_home()).expanduser()")):
                    is_named = isinstance(right, ast.Name)
                    names.add(getattr(import_module(module), right.id, None) if is_named else right.value)
    assert names - {None} == {*STORED_FOLDERS, *TEXTLESS_FILES}


def test_a_file_of_any_kind_goes_if_it_holds_the_text_but_the_users_own_stay(surefoot, diary, home):
    forms = [
        SECRET.upper(),
        json.dumps(json.dumps(SECRET)),
        SECRET[12:].replace('"', "&#34;").replace(" ", "\n"),
    ]
    for folder in STORED_FOLDERS:
        for number, form in enumerate(forms):
            (file := home / folder / f"new{number}" / "deep" / "cache.bin").parent.mkdir(parents=True)
            file.write_text(form, "utf-8")
        (home / folder / "unrelated").write_text("Nothing of interest")
    (mine := home / "my copy.md").write_text(SECRET, "utf-8")
    before = set(home.rglob("*"))
    assert "Would forget" in surefoot("forget", diary, "--dry-run").out and set(home.rglob("*")) == before
    assert surefoot("forget", diary, "--json").json["kept"] == [str(mine)]
    assert files_holding(home, WORD) + files_holding(home, WORD.upper()) == [mine]
    assert len(list(home.glob("*/unrelated"))) == len(STORED_FOLDERS)


@pytest.mark.parametrize("lists_sources", [True, False])
def test_forgetting_reaches_evals_attachments_and_the_files_of_clients(
    surefoot, ask, diary, notes, home, lists_sources
):
    (table := diary / "pins.csv").write_text(f"pin\n{WORD[::-1]}\n")
    ask(running("open('out', 'w').write(open('pins.csv').read()[::-1])"), "--attach", table, "--notes", notes)
    kept = ask("warmup", "--notes", notes)
    other_log = run_eval(surefoot, notes)
    log = run_eval(surefoot, diary)
    surefoot("eval", "report")
    runner = open_code_runner(load_settings())
    outputs = [runner.run_python(f"open('a', 'w').write({text!r})").files[0] for text in (WORD, "1 2 3")]
    if not lists_sources:  # as version 0.1 wrote them
        log.write_text(log.read_text("utf-8").replace(str(diary), ""), "utf-8")
        for file in home.glob("conversations/*/sources.json"):
            file.unlink()
    assert {file.relative_to(home).parts[0] for file in files_holding(home, WORD)} == {
        "conversations",
        "evals",
        "files",
    }
    assert surefoot("forget", diary).code == 0
    assert files_holding(home, WORD) == []
    assert conversations(home) == {kept} and other_log.exists() and Path(outputs[1]).exists()


@pytest.mark.parametrize("is_indexed_again", [True, False])
@pytest.mark.parametrize("renamed", ["folder", "file"])
def test_what_was_made_under_an_older_name_goes_too(surefoot, ask, diary, home, renamed, is_indexed_again):
    note = diary / "monday.md"
    ask("safe", "--notes", diary)
    add_job(home, "a" * 12, [{"path": str(note), "sha256": digest(f"{OTHER}\n{SECRET}")}], data=[str(diary)])
    new = diary.rename(diary.with_name("journal")) if renamed == "folder" else note.rename(diary / "day.md")
    if is_indexed_again:
        surefoot("index", "--notes", new if renamed == "folder" else diary)
        (new / note.name if renamed == "folder" else new).write_text("All of it was rewritten.")
        surefoot("index", "--notes", new if renamed == "folder" else diary)
    gone = surefoot("forget", new, "--json").json
    assert (gone["conversations"], gone["jobs"]) == (1, 1)
    assert files_holding(home, WORD) == files_holding(home, "monday") == []


def test_a_model_of_notes_that_were_renamed_and_never_indexed_goes_with_its_offspring(surefoot, diary, home):
    source = {"path": str(diary / "monday.md"), "sha256": digest(f"{OTHER}\n{SECRET}")}
    base = add_job(home, "a" * 12, [source], data=[str(diary)])
    add_job(home, "b" * 12, data=["/chats.jsonl"], base_model=str(base))
    unrelated = add_job(home, "c" * 12, data=["/book.txt"])
    assert surefoot("forget", diary.rename(diary.with_name("journal")), "--json").json["jobs"] == 2
    assert list(home.rglob("*.safetensors")) == [unrelated / "model.safetensors"]


@pytest.mark.parametrize("lists_sources", [True, False])
@pytest.mark.parametrize("target", ["notes", "conversation"])
def test_a_model_trained_on_runs_goes_with_them(surefoot, ask, diary, home, target, lists_sources):
    id, settings = ask("safe", "--notes", diary), load_settings()
    with Records(settings).recording("how does it open", id) as recorder:
        recorder.add(Prompted("answer", (UserMessage("how does it open"),), (), Reply(f"By {WORD}."), 1))
        recorder.add(Checked("support", True))
        recorder.add(Finished(Answer(status="answered", answer="So.")))
    [lessons] = with_data(settings, TrainSpec(task="finetune", from_runs=True)).data
    add_job(home, "a" * 12, data=[lessons])
    if not lists_sources:
        Path(lessons).with_suffix(".json").unlink()
    assert surefoot("forget", diary if target == "notes" else id, "--json").json["jobs"] == 1
    assert list(home.rglob("*.safetensors")) == []
    assert {file.parent.name for file in files_holding(home, WORD)} <= (
        {"index"} if target != "notes" else set()
    )


def test_a_turn_that_is_forgotten_while_it_runs_is_not_saved(surefoot, diary, home):
    with Assistant(load_settings(notes=[diary])) as assistant:
        for event in assistant.stream("safe"):
            if isinstance(event, Checked):
                assert surefoot("forget", diary).code == 0
    assert files_holding(home, WORD) == []


def test_text_that_another_note_shares_stays_with_that_note(surefoot, ask, diary, notes, home):
    (notes / "plants.md").write_text(OTHER + " It likes the shade of the north window.")
    (diary / "tuesday.md").write_text("It likes the shade of the north window. " + OTHER)
    ask("safe", "--notes", diary)
    kept = ask("fern Sundays.", "--notes", notes)
    assert surefoot("forget", diary, "--json").json["kept"] == [str(notes / "plants.md")]
    assert conversations(home) == {kept} and files_holding(home, WORD) == []


@pytest.mark.parametrize("change", ["edit", "delete", "ignore", "rename and edit"])
def test_text_that_leaves_the_notes_leaves_the_state_folder(surefoot, ask, diary, home, change):
    for number in range(8):
        (diary / f"{number}.txt").write_text(f"Entry number {number} is dull. " * 30)
    id = ask(f"{WORD} safe opens quarter turn", "--notes", diary)
    run_eval(surefoot, diary)
    surefoot("eval", "report")
    shutil.copy(next(home.glob("index/*.sqlite3")), home / "index" / "another-embedder.sqlite3")
    assert len(files_holding(home, WORD)) >= 6
    if change == "rename and edit":
        surefoot("index", "--notes", diary := diary.rename(diary.with_name("journal")))
    if change == "delete":
        (diary / "monday.md").unlink()
    elif change == "ignore":
        (diary / ".surefootignore").write_text("monday.md")
    else:
        (diary / "monday.md").write_text(OTHER)
    assert surefoot("index", "--notes", diary).code == 0
    assert files_holding(home, WORD[2:]) == []
    assert "[removed]" in surefoot("logs", "last").out
    assert ask("recall", "--notes", diary, "--conversation", id) == id
    scored = surefoot("eval", "score", "--json").json
    assert scored["metrics"]["evidence_in_3000"]["value"] == 1 and "old scores" in scored["warnings"][0]


@pytest.mark.parametrize("change", ["move", "wrap", "unplug", "new reader"])
def test_quotes_stay_while_their_text_has_not_left_the_notes(surefoot, ask, diary, notes, home, change):
    id, note = ask("safe", "--notes", diary), diary / "monday.md"
    if change == "move":
        (diary / "tuesday.md").write_text(SECRET, "utf-8")
    if change == "new reader":
        with index_of(home) as index:
            index.execute("UPDATE files SET digest = 'old ' || digest, stamp = ''")
    note.write_text(f"{OTHER} {SECRET}".replace(" a ", "\na ") if change == "wrap" else OTHER, "utf-8")
    if change == "unplug":
        note.unlink()
    assert surefoot("index", "--notes", diary, "--notes", notes).code == 0
    assert files_holding(home / "conversations" / id, WORD)


def test_an_index_from_before_erasure_is_cleared_of_old_words_once(surefoot, diary, home):
    surefoot("index", "--notes", diary)
    with index_of(home) as index:
        index.executescript("DROP TABLE removed; DROP TABLE renames; PRAGMA secure_delete = ON")
        index.execute("INSERT INTO chunk_words (rowid, text) VALUES (1, 'xxleftoverxx')")
        index.execute("DELETE FROM chunk_words WHERE rowid = 1")
    assert files_holding(home, "leftoverxx")
    assert surefoot("index", "--notes", diary, "--json").json["unchanged"] == 1
    assert files_holding(home, "leftoverxx") == []


def problems(surefoot, *flags):
    checks = json.loads(surefoot("doctor", "--json", *flags).out)["checks"]
    return [check["name"] for check in checks if check["status"] == "problem"]


@pytest.mark.parametrize(
    ("damage", "state"),
    [
        (lambda data: b"x" * 100 + data[100:], "succeeded"),
        (lambda data: data.replace(b'"kind"', b'"k\xffnd"'), "lost"),
        (lambda data: b"garbage", "lost"),
        (lambda data: b"", "lost"),
    ],
)
def test_a_damaged_job_store_is_reported_and_does_not_stop_forgetting(surefoot, diary, home, damage, state):
    add_job(home, "a" * 12, data=[str(diary)])
    kept = add_job(home, "b" * 12, data=["/book.txt"])
    store = home / "jobs" / "jobs.sqlite"
    store.write_bytes(damage(store.read_bytes()))
    assert problems(surefoot) == ["jobs"]
    assert surefoot("forget", diary, "--json").json["jobs"] == 1
    [job] = surefoot("jobs", "list", "--json").json["jobs"]
    assert (job["state"], job["checkpoint"]) == (state, str(kept)) and b"diary" not in store.read_bytes()


@pytest.mark.parametrize("command", ["search", "doctor", "forget"])
def test_an_index_with_an_invalid_byte_is_reported_and_built_again(surefoot, diary, home, command):
    surefoot("index", "--notes", diary)
    with index_of(home) as index:
        index.execute("UPDATE chunks SET text = text || CAST(x'ff' AS TEXT)")
    assert problems(surefoot) == ["index"]
    if command == "doctor":
        assert problems(surefoot, "--repair") == []
    if command == "forget":
        assert surefoot("forget", diary).code == 0 and files_holding(home, WORD) == []
    assert WORD in surefoot("search", "safe", "--notes", diary).out
    assert problems(surefoot) == []

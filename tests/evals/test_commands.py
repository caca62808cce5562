"""A user's own suite, through the command line: running, scoring again, comparing and reporting."""

import csv
import json
from pathlib import Path

import lxml.html
import pytest
from scripted import programmer

from surefoot.app.experiments import suites
from surefoot.core import Cancelled
from surefoot.evals.log import read_records

EXAMPLES = Path(__file__).parents[2] / "examples" / "evals"
CAPITALS = EXAMPLES / "capitals.csv"
HOSTILE = ["<script>alert(1)</script>", '=HYPERLINK("x")', " @SUM(1)", '"><img src=x onerror=1> {{ 7*7 }}']


def knowing(**capitals):
    return lambda request: next(
        (c for land, c in capitals.items() if land in request.messages[-1].text), "No idea"
    )


def jsonl(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def values(result):
    return {name: metric["value"] for name, metric in result["metrics"].items() if "seconds" not in name}


def test_a_csv_file_is_a_suite_and_a_threshold_sets_the_exit_code(evals, use_model):
    use_model(knowing(France="Paris", Japan="It is Tokyo."))
    assert values(evals("run", CAPITALS, "--json").json) == {
        "contains": 0.5,
        "exact": 0.25,
        "token_f1": 0.375,
    }
    assert evals("run", CAPITALS, "--fail-under", "50%", "--fail-under", "exact=0.25").code == 0
    code, out, err = evals("run", CAPITALS, "--fail-under", "exact=0.3", "--json")
    assert (code, json.loads(out)["n"], err.strip()) == (1, 4, "exact is 0.25, under 0.3.")
    assert evals("score", "--fail-under", "exct=0").code == 1


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffQuestion;Answer\r\n"Café, or\r\ntea?";"a; b"\r\n;\r\n'.encode(),
        'sep=,\nMy quiz\n\n input , target,\n"Café, or\ntea?", a; b,\n'.encode("cp1252"),
        'prompt\texpected\n"Café, or\ntea?"\ta; b'.encode("utf-16"),
        'input,target\n"Cafe\u0301,\xa0or\ntea?",a; b'.encode(),
    ],
)
def test_csv_as_spreadsheets_save_it_gives_the_same_sample(evals, use_model, tmp_path, content):
    use_model(lambda request: "a; b")
    (data := tmp_path / "quiz.csv").write_bytes(content)
    [record] = read_records(Path(evals("run", data, "--json").json["log"]))
    assert (record.sample.text, record.scores["exact"]) == ("Café, or\ntea?", 1)


@pytest.mark.parametrize(
    ("name", "content", "flags", "words"),
    [
        ("a.csv", 'input,target\n"two\nlines",x\nOne, two,3\n', [], "line 4: it has more cells"),
        ("a.csv", 'input,target\nx,y\n"never closed,y\nz,w\n', [], "line 3: it is not valid CSV"),
        ("a.csv", "input,target\nx,y\nz,\n", [], "line 3: it needs an accepted answer"),
        ("a.csv", "q,a\nx,y\n", [], "line 1: the header needs a column named input"),
        ("a.csv", "input,target\nx,one\ny,two\n", ["--scorers", "numeric"], "line 2: the numeric scorer"),
        ("a.csv", "input,target\nx,1\n", ["--scorers", "blue"], "no scorer 'blue'"),
        ("a.csv", "input,target\nx,1\n", ["--lengths", "2"], "does not take --lengths"),
        ("a.csv", "input,target\nx,1\n", ["--lengths", "0"], "--lengths is not valid"),
        ("a.csv", "input,target\nx,1\n", ["--fail-under", "nan"], "takes a number"),
        ("a.jsonl", '{"input": "x", "target": "y"}\n\n[1]\n', [], "line 3: Input should be an object"),
        ("a.jsonl", '{"target": "y"}', [], "line 1: input: Field required"),
        ("a.json", '[\n {"input": "x",\n  "target": "y"},\n {"input": "z"}\n]', [], "line 4: it needs an"),
        ("a.json", '[\n {"input": "x", "target": "y"},\n {"input" "z"}]', [], "line 3: it is not valid JSON"),
        ("a.py", "x = 1\nx / 0\n", [], "line 2: ZeroDivisionError"),
        ("a.py", "x = 1\n(\n", [], "line 2: SyntaxError"),
        ("a.py", "x = 1\n", [], "must set SUITE"),
    ],
)
def test_a_fault_is_named_before_a_model_is_loaded(evals, monkeypatch, tmp_path, name, content, flags, words):
    monkeypatch.delattr(suites, "open_model")
    (file := tmp_path / name).write_text(content)
    code, out, err = evals("run", file, *flags)
    assert (code, out, err.count("\n")) == (1, "", 1) and words in err


@pytest.mark.parametrize(
    ("rows", "numeric", "odd_line"),
    [
        (["7;n/a", "1,200;1200", "3.50;3.5", "8;9"], [None, 1, 1, 0], 2),
        (["1;1", "4;(4)"], [1, None], 3),
        (["3,5;3,5", "1.125;1,125", "1125;1,125", "1,125;1,125", "1,200;1200"], [1, 1, 0, 1, 1], None),
        (["2400;2.400", "3.5;3,5"], [None, 1], 2),
        (["3,5;3,5", "0.5;0.5", "1125;1,125"], [1, 1, None], 4),
        (["Oslo;Oslo", "Bern;Bern", "3.50;3.5"], [None, None, 1], None),
    ],
)
def test_an_odd_row_is_named_and_changes_how_no_other_is_scored(
    evals, use_model, tmp_path, rows, numeric, odd_line
):
    use_model(lambda request: request.messages[-1].text)
    (data := tmp_path / "sums.csv").write_text("\n".join(["input;target", *rows]))
    result = evals("run", data, "--json").json
    assert [record.scores.get("numeric") for record in read_records(Path(result["log"]))] == numeric
    assert [f"line {odd_line}:" in warning for warning in result["warnings"]] == [True] * bool(odd_line)
    assert (result["main"] == "numeric") == (numeric.count(None) < 2)
    assert (f"line {odd_line}:" in evals("score").err) == bool(odd_line)
    assert values(evals("score", "--scorers=numeric", "--json").json)["numeric"] == values(result)["numeric"]


def test_a_report_replaces_no_input_and_unasked_only_its_own_output(evals, use_model, tmp_path):
    use_model(knowing(France="Paris"))
    (suite := tmp_path / "suite.csv").write_bytes(CAPITALS.read_bytes())
    (page := tmp_path / "thesis.html").write_text("<p>Mine</p>")
    (tmp_path / "link.csv").symlink_to(suite)
    table = tmp_path / "new" / "rows.csv"
    evals("run", suite)
    for name in (suite, tmp_path / "link.csv"):
        assert "is an input" in evals("report", "--csv", name, "--overwrite").err
    assert "--overwrite" in evals("report", "--out", page, "--csv", table).err
    assert (suite.read_bytes(), page.read_text()) == (
        CAPITALS.read_bytes(),
        "<p>Mine</p>",
    ) and not table.exists()
    assert evals("report", "--out", page, "--csv", table, "--overwrite").code == 0
    assert evals("report", "--out", page, "--csv", table).code == 0
    table.write_text(f"{table.read_text()}my remark")
    assert evals("report", "--csv", table).code == 1 and "my remark" in table.read_text()


def test_a_run_in_which_every_sample_crashed_fails(evals, use_model):
    use_model(lambda request: 1 / 0)
    code, out, err = evals("run", CAPITALS)
    assert code == 1 and "4 crashed" in out and "ZeroDivisionError" in err


def test_labels_are_chosen_among_and_groups_are_limited_apart(evals, use_model, tmp_path):
    use_model(lambda request: "unused", lambda request, options: "spam")
    rows = [
        {"text": "t", "label": label, "group": group} for group in "ab" for label in ("spam", "ham", "ham")
    ]
    found = values(
        evals("run", jsonl(tmp_path / "a.jsonl", rows), "--scorers=labels", "--limit=2", "--json").json
    )
    expected = {"accuracy": 0.5, "accuracy_a": 0.5, "accuracy_b": 0.5, "precision": 0.25, "recall": 0.5}
    assert found == pytest.approx(expected | {"f1": 1 / 3})


def test_a_real_model_is_less_perplexed_by_what_is_true(evals, use_model, smallest, tmp_path):
    def perplexity(**row):
        data = jsonl(tmp_path / "a.jsonl", [row])
        return values(evals("run", data, "--scorers", "perplexity", "--json").json)["perplexity"]

    use_model(smallest)
    ask, reply = "What is the capital of France?", "The capital of France is {}."
    assert (
        1
        < perplexity(input=ask, target=reply.format("Paris"))
        < 2
        < perplexity(input=ask, target=reply.format("Oslo"))
    )
    assert perplexity(text="The cat sat on the mat.") < perplexity(text="The mat the on sat cat.")


def test_the_example_task_runs_its_tool_and_is_shown_in_the_manual(evals, use_model):
    def write(request):
        *_, letter, _, word = request.messages[-1].text.rstrip("?").split()
        return f"count_letter({word!r}, {letter!r})"

    use_model(programmer(write))
    result = evals("run", task := EXAMPLES / "letters_task.py", "--json").json
    assert (result["suite"], values(result)) == ("letters", {"numeric": 1})
    assert values(evals("score", "--scorers", "exact", "--json").json) == {"exact": 1}
    assert task.read_text().split('"""\n\n', 1)[1] in (EXAMPLES.parents[1] / "docs" / "evals.md").read_text()


def test_two_runs_are_compared_on_the_samples_that_they_share(evals, use_model, tmp_path):
    use_model(knowing(France="Paris"))
    before = evals("run", CAPITALS, "--limit", "3", "--scorers", "exact,bleu", "--json").json["log"]
    use_model(knowing(France="Paris", Japan="Tokyo", Australia="Canberra"))
    evals("run", CAPITALS, "--seed", "4", "--scorers", "exact")
    found = evals("compare", before, "--json").json
    assert (found["n"], found["unpaired"], found["changed"]["seed"]) == (3, 1, [0, 4])
    assert values(found) == pytest.approx({"exact": 1 / 3}) and found["metrics"]["exact"]["low"] < 0
    assert "+0.333" in evals("compare", Path(before).name).out
    evals("run", jsonl(tmp_path / "other.jsonl", [{"input": "Another question", "target": "x"}]))
    assert "share no sample" in evals("compare", before).err


def test_e3_an_interrupted_run_resumes_and_its_text_stays_text(evals, use_model, tmp_path):
    asked = []

    def echo(request):
        asked.append(request.messages[-1].text)
        if len(asked) == 3:
            raise Cancelled
        return asked[-1]

    use_model(echo)
    data = jsonl(tmp_path / "a.jsonl", [{"id": t, "input": t, "target": "x y", "group": t} for t in HOSTILE])
    assert evals("run", data).code == 130 and "not finished" in evals("score").out
    assert evals("run", data, "--json").json["resumed"] == 2 and len(asked) == 5

    written = evals("report", "--csv", tmp_path / "out.csv", "--json").json
    page = lxml.html.parse(written["report"]).getroot()
    assert page.xpath("//script | //img | //link | //*[@src or @href or @onerror]") == []
    assert all(text.strip() in page.xpath("//dl[@class='transcript']/dd/text()") for text in HOSTILE)
    with Path(written["csv"]).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["answer"] for row in rows] == [HOSTILE[0], f"'{HOSTILE[1]}", "'@SUM(1)", HOSTILE[3]]
    assert not any(cell.lstrip().startswith(("=", "@")) for row in rows for cell in [*row, *row.values()])
    assert "ends in .html" in evals("report", "--out", written["log"]).err


def test_a_log_from_the_first_release_is_scored_compared_and_reported(evals, tmp_path):
    first = {"format": 1, "suite": "notes-qa", "version": "0.1.0", "data_hash": "0", "settings": {"seed": 0}}
    target = {"kind": "calc", "accept": [], "value": 434}
    output = {
        "answer": {"status": "answered", "answer": "It is 434."},
        "failed_checks": [],
        "inexact_quotes": [],
    }
    sample = {"id": "q", "input": {"turns": ["17.5% of 2480?"]}, "target": target}
    record = {"sample": sample, "output": output, "error": None, "scores": {"right": 0.0}, "seconds": 1.0}
    log = jsonl(tmp_path / "old.jsonl", [first, record])
    assert values(evals("score", log, "--json").json)["right"] == 1
    assert values(evals("compare", log, log, "--json").json) == {"right": 0}
    assert "It is 434." in Path(evals("report", log, "--against", log, "--json").json["report"]).read_text()
    assert "not an eval's log" in evals("report", CAPITALS).err

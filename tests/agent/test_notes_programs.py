"""Arithmetic, tables and code from the notes, in the real sandbox."""

from pathlib import Path

import pytest
from notes_model import FIGURE, PROGRAM, names, quotes, reader

from surefoot.tools import Tool

FORMULA = {"stock": "formula"}
TABLE, SNIPPET = "table", "snippet"
DEPTH = """Signals fade with depth (mostly)
Note: important

width = 4  # units

def depth_test(scale):
    x = np.ones(width)

    return float(x.sum() * scale)

depth_test(2)  # doubled
depth_test(3)

That is all there is to it.
"""


def offer(count):
    def pin(text: str) -> str:
        return text

    return [Tool(pin, name=f"pin_{n}", description=f"Pin a card to board {n}.") for n in range(count)]


def test_arithmetic_is_a_programs_and_never_the_models(assistant):
    model = reader(route=PROGRAM, code=["print('It is 1411318')", "print(calculate('4817 * 293'))"])
    answer = assistant(model).run("I have 4817 boxes of 293 screws, how many screws is that?")
    assert answer.answer == "1411381" and names(answer) == ["calculate"]


@pytest.mark.parametrize("others", [0, 7, 27])
def test_thanks_makes_no_call_and_a_figure_from_the_notes_is_searched_then_calculated(assistant, others):
    assert names(assistant(reader("You are welcome!", route="chat"), offer(others)).run("Thanks!")) == []
    model = reader(route=FIGURE, code=["print(calculate('48 * 2'))"])
    answer = assistant(model, offer(others)).run("double the batch size in my notes")
    assert (answer.answer, names(answer)) == ("96", ["search_notes", "calculate"])
    assert quotes(answer) == ["The batch size is 48 sentences."]
    assert str(model.requests[0].messages).count("- pin_") == min(others, 8)


def test_a_formula_that_the_request_leaves_unsaid_is_read_from_the_notes_and_cited(assistant, notes):
    (notes / "decay.md").write_text(rule := "A stock decays as $s' = s (1 - k)$ in each period.")
    model = reader(
        "$s' = s (1 - k)$, with s 80", route=PROGRAM, code=["print(80 * (1 - 0.25))"], says=FORMULA
    )
    answer = assistant(model).run("stock decay: 80 now, k 0.25. next period?")
    assert (answer.answer, quotes(answer)) == ("60.0", [rule])
    assert "$s' = s (1 - k)$, with s 80" in model.requests[-1].messages[-1].text


@pytest.mark.parametrize("has_notes", [True, False])
def test_a_formula_that_the_notes_lack_is_left_to_the_programs(assistant, notes, has_notes):
    for note in [] if has_notes else list(notes.iterdir()):
        note.unlink()
    model = reader(route=PROGRAM, code=["print(round(5 * 1.609, 3))"], enough=0.0, says=FORMULA)
    answer = assistant(model).run("5 miles in km, stock conversion")
    assert (answer.answer, answer.citations, model.read) == ("8.045", [], [])
    assert "search_notes" in names(answer)


def test_arithmetic_on_a_figure_that_the_notes_lack_is_not_given(assistant):
    model = reader("It is 0.002.", route=FIGURE, code=["print(0.001 * 2)"])
    assert assistant(model).run("double the learning rate in my notes").status == "not_in_notes"


def test_code_that_never_works_gives_no_figure(assistant):
    answer = assistant(reader(route=PROGRAM, code=["print(1 / 0)"])).run("use python to divide one by zero")
    assert answer.reason == "code_failed" and "ZeroDivisionError" in answer.answer


@pytest.mark.parametrize(("mark", "delimiter", "encoding"), [(".", ",", "utf-8"), (",", ";", "utf-16")])
def test_a_table_is_worked_out_over_all_its_rows_however_it_was_saved(
    assistant, notes, mark, delimiter, encoding
):
    rows = [["run", "loss"], *([f"r{n}", f"{n}{mark}5"] for n in range(60))]
    (notes / "results.csv").write_text("\n".join(map(delimiter.join, rows)), encoding)
    model = reader(route=TABLE, code=["import pandas as pd\nprint(pd.read_csv('results.csv').loss.mean())"])
    answer = assistant(model).run("average loss?")
    assert answer.answer == "30.0" and [Path(each.path).name for each in answer.citations] == ["results.csv"]
    assert "results.csv: run | loss" in model.requests[0].messages[-1].text


def test_a_plot_of_a_table_is_kept(assistant, notes):
    (notes / "results.csv").write_text("run,loss\na,1\nb,2\n")
    code = "import pandas as pd\npd.read_csv('results.csv').plot().figure.savefig('loss.png')"
    [file] = assistant(reader(route=TABLE, code=[code])).run("plot results.csv").files
    assert Path(file).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "note", [DEPTH, DEPTH.replace("width = 4  # units", "```python\nwidth = 4\n```\nThen:")]
)
def test_the_notes_own_snippet_runs_and_not_an_invented_one(assistant, notes, note):
    (notes / "depth.md").write_text(note)
    answer = assistant(reader(route=SNIPPET, code=["print(1 + 1)"])).run(
        "run the depth_test snippet from my notes"
    )
    assert answer.answer.split() == ["```", "8.0", "12.0", "```"] and "def depth_test" in quotes(answer)[0]


def test_a_snippet_with_other_values_goes_to_the_planner_with_its_code(assistant, notes):
    (notes / "depth.md").write_text(DEPTH)
    model = reader(route=SNIPPET, code=["print(4 * 7)"])
    assert assistant(model).run("run depth_test with scale 7").answer == "28"
    assert "def depth_test" in model.requests[-1].messages[-1].text


def test_notes_without_code_run_nothing(assistant):
    answer = assistant(reader(route=SNIPPET)).run("run the depth_test snippet")
    assert (answer.status, names(answer)) == ("not_in_notes", ["search_notes"])


def test_a_question_that_only_seemed_to_be_about_a_table_is_answered_from_the_notes(assistant, notes):
    (notes / "results.csv").write_text("run,loss\na,1\n")
    model = reader("The encoder has 12 layers.", route=TABLE, code=["print('Mean:', float('nan') + 1)"])
    assert quotes(assistant(model).run("encoder vs decoder")) == ["Our encoder has 12 layers."]


def test_a_draft_that_does_sums_gives_way_to_a_program(assistant):
    answer = assistant(reader("That makes 250 sentences.", code=["print(48 * 5)"])).run(
        "sentences in 5 batches?"
    )
    assert (answer.answer, quotes(answer)) == ("240", ["The batch size is 48 sentences."])


def test_programs_that_only_talk_give_no_unchecked_answer(assistant):
    model = reader("It takes 9000 flops.", route=PROGRAM, code=["print('Quite a lot.')"])
    assert assistant(model).run("how many flops?").reason == "unsure"

import json
from pathlib import Path

WORKINGS = {
    "sound": "There are 6 * 7 = 42 pens.",
    "slip": "A box holds 6 * 7 = 41 pens.\nTwo hold 41 * 2 = 82.",
    "wrong": "There are 6 + 7 = 13 pens.",
    "unworked": "It is 1,200.",
}
VALUES = {"sound": "42", "slip": "84", "wrong": "42", "unworked": "1,200"}


def write_problems(folder, values):
    rows = [{"question": name, "answer": f"First 1 + 1 = 2.\n#### {value}"} for name, value in values.items()]
    (folder / "test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def test_one_working_is_scored_by_its_own_sums_and_by_the_calculators(evals, use_model, tmp_path):
    use_model(lambda request: WORKINGS[request.messages[-1].text])
    data = write_problems(tmp_path, VALUES)

    def values(*flags):
        metrics = evals("run", "gsm8k", "--data", data, *flags, "--json").json["metrics"]
        return [
            metrics[name]["value"] for name in ("without_calculator", "with_calculator", "calculator_gain")
        ]

    assert values("--limit", "2") == [0.5, 1, 0.5]
    assert values() == [0.5, 0.5, 0]
    page = Path(evals("report", "--json").json["report"]).read_text()
    assert "<td>Right without it</td><td>1</td><td>1</td>" in page


def test_an_answer_without_a_final_number_is_refused_by_its_line(evals, tmp_path):
    data = write_problems(tmp_path, {"sound": "42", "odd": "many"})
    assert "test.jsonl, line 2: the answer must end in ####" in evals("run", "gsm8k", "--data", data).err

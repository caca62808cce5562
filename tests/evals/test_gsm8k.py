import json
from pathlib import Path

from scripted import in_order, is_for_program

WORKINGS = {
    "sound": "There are 6 * 7 = 42 pens.",
    "slip": "A box holds 6 * 7 = 41 pens.\nTwo hold 41 * 2 = 82.",
    "wrong": "There are 6 + 7 = 13 pens.",
    "unworked": "It is 1,200.",
}
PROGRAMS = {"sound": "6 * 7", "slip": "6 * 7 * 2", "wrong": "6 + 7", "unworked": "1 / 0"}
VALUES = {"sound": "42", "slip": "84", "wrong": "42", "unworked": "1,200"}


def write_problems(folder, values):
    rows = [{"question": name, "answer": f"First 1 + 1 = 2.\n#### {value}"} for name, value in values.items()]
    (folder / "test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def test_the_agent_is_scored_beside_the_model_alone(evals, use_model, tmp_path):
    def reply(request):
        name = next(
            name for name in VALUES for message in request.messages[-3:] if name in message.text.split()
        )
        return request.start + "\n" + (PROGRAMS if is_for_program(request) else WORKINGS)[name]

    use_model(reply, in_order("write a program"))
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

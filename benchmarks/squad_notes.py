"""Turn SQuAD 2.0 into a folder of notes, one for each article, and a seeded sample of answerable questions.

Usage: python benchmarks/squad_notes.py SQUAD.json OUT [COUNT]
Then:  surefoot eval run notes-qa --data OUT/questions.jsonl --notes OUT/notes
"""

import json
import random
import sys
from pathlib import Path


def main(source: str, out: str, count: str = "100") -> None:
    notes, questions = Path(out, "notes"), []
    notes.mkdir(parents=True, exist_ok=True)
    for article in json.loads(Path(source).read_bytes())["data"]:
        title, paragraphs = article["title"].replace("_", " ").replace("/", " "), article["paragraphs"]
        text = "\n\n".join([f"# {title}", *(paragraph["context"] for paragraph in paragraphs)])
        (notes / f"{title}.md").write_text(text, encoding="utf-8")
        questions += [
            {
                "id": qa["id"],
                "question": qa["question"],
                "accept": [[answer["text"] for answer in qa["answers"]]],
            }
            for paragraph in paragraphs
            for qa in paragraph["qas"]
            if qa["answers"]
        ]
    sample = random.Random(0).sample(questions, int(count))
    Path(out, "questions.jsonl").write_text("".join(f"{json.dumps(question)}\n" for question in sample))


if __name__ == "__main__":
    main(*sys.argv[1:])

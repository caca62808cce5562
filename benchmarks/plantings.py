"""Benchmarks with known copies in a corpus of hard negatives, for contamination_corpus.py."""

import json
import random
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

OWN_DATA = Path(__file__).with_name("data")
LEXICAL_KINDS = ["verbatim", "re-wrapped", "in a long page", "edited"]


@dataclass
class Pool:
    questions: list[str]
    paraphrases: dict[int, str]
    negatives: list[dict[str, str]]
    """Records of the corpus that are like the questions, but are not them."""


def gsm8k(data: Path, part: int) -> Pool:
    test, rephrased = (
        read_jsonl(data / f"gsm8k/{name}.jsonl")[part::2] for name in ("test", "test-rephrased")
    )
    has_question = [not row["text"].startswith("Question: \n") for row in rephrased]
    paraphrases = {index: row["text"] for index, row in enumerate(rephrased) if has_question[index]}
    return Pool([row["question"] for row in test], paraphrases, read_jsonl(data / "gsm8k/train.jsonl"))


def squad(data: Path, part: int) -> Pool:
    """One question of each paragraph, against the paragraphs and their other answerable questions."""
    reworded = {row["id"]: row["paraphrase"] for row in read_jsonl(OWN_DATA / "squad-paraphrases.jsonl")}
    articles = json.loads((data / "squad2/dev-v2.0-half.json").read_text())["data"]
    pool = Pool([], {}, [])
    for paragraph in [paragraph for article in articles for paragraph in article["paragraphs"]][part::2]:
        answerable = [asked for asked in paragraph["qas"] if not asked["is_impossible"]]
        if not answerable:
            continue
        chosen = max(answerable, key=lambda asked: asked["id"] in reworded)
        if chosen["id"] in reworded:
            pool.paraphrases[len(pool.questions)] = reworded[chosen["id"]]
        pool.questions.append(chosen["question"].strip())
        others = [asked for asked in answerable if asked is not chosen]
        pool.negatives += [{"text": paragraph["context"]}, *({"text": a["question"]} for a in others)]
    return pool


def exams(data: Path, part: int) -> Pool:
    """Each question against a look-alike that asks something else."""
    rows = read_jsonl(OWN_DATA / "exam-questions.jsonl")[part::2]
    paraphrases = {index: row["paraphrase"] for index, row in enumerate(rows)}
    return Pool([row["question"] for row in rows], paraphrases, [{"text": row["other"]} for row in rows])


POOLS = {"gsm8k": gsm8k, "squad": squad, "exams": exams}


def plant(pool: Pool, half: int, pages: list[str], folder: Path) -> dict[int, tuple[str, str]]:
    """Writes a corpus that holds a random half of the questions, and returns each copy's kind and text."""
    chance = random.Random(0)
    order = chance.sample(range(len(pool.questions)), len(pool.questions))[half::2]
    # Where every question has a paraphrase, a quarter are kept for the other kinds.
    spare = len(order) // 4 if len(pool.paraphrases) > 100 else 0
    kinds = {index: "paraphrased" for index in order[spare:] if index in pool.paraphrases}
    rest = [index for index in order if index not in kinds]
    kinds |= {index: LEXICAL_KINDS[turn % len(LEXICAL_KINDS)] for turn, index in enumerate(rest)}
    records, pages, copies = list(pool.negatives), list(pages), {}
    for turn, (index, kind) in enumerate(kinds.items()):
        text = (
            pool.paraphrases[index] if kind == "paraphrased" else _copy(pool.questions[index], kind, chance)
        )
        copies[index] = kind, text
        if kind in ("verbatim", "edited") or (kind == "paraphrased" and turn % 2):
            records.insert(chance.randrange(len(records)), {"text": text})
        else:
            page = chance.randrange(len(pages))
            pages[page] = _inserted(pages[page], text, kind == "re-wrapped", chance)
    (folder / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for number, page in enumerate(pages):
        (folder / f"page-{number}.md").write_text(page.replace("\0", ""))
    return copies


def _copy(question: str, kind: str, chance: random.Random) -> str:
    if kind == "re-wrapped":
        return textwrap.fill(chance.choice([str.upper, str.lower])(question), chance.randrange(20, 60))
    if kind == "edited":  # One word in fifteen, and at least one, is dropped or has two letters swapped.
        words = question.split()
        for at in chance.sample(range(len(words)), max(1, len(words) // 15)):
            word = words[at]
            words[at] = word[:2] + word[3] + word[2] + word[4:] if len(word) > 4 else ""
        return " ".join(filter(None, words))
    return question


def _inserted(page: str, text: str, as_paragraph: bool, chance: random.Random) -> str:
    """Between two paragraphs or two sentences. NULs keep later copies from landing inside this one."""
    gap = "\n\n" if as_paragraph else ". "
    at = chance.choice([0, *_places_after(page, gap)])
    return page[:at] + "\0".join(text) + gap.lstrip(".") + page[at:]


def _places_after(page: str, gap: str) -> Iterator[int]:
    return (at + len(gap) for at in range(len(page)) if page.startswith(gap, at))


def read_jsonl(file: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in file.read_text().splitlines()]

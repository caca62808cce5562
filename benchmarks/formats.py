"""Checks the readers against real files: python benchmarks/formats.py FOLDER

FOLDER holds the files and `expected.json`, a list of {file, must_include, must_not_include}. A sentence
counts as found if one section holds it, white space aside. A file with nothing to find must be refused.
"""

import argparse
import json
import sys
import time
from pathlib import Path

from surefoot.retrieval.document import Unreadable
from surefoot.retrieval.readers import read_document


def check(path: Path, wanted: list[str], unwanted: list[str]) -> tuple[bool, str]:
    try:
        texts = [" ".join(section.text.split()) for section in read_document(path)]
    except Unreadable as cause:
        return not wanted and path.exists(), f"skipped: {cause}"
    faults = [f"lacks {phrase!r}" for phrase in wanted if not any(phrase in text for text in texts)]
    faults += [f"holds {phrase!r}" for phrase in unwanted if any(phrase in text for text in texts)]
    if not wanted:
        faults.append("was not refused")
    return not faults, "; ".join(faults) or f"{len(texts)} sections, {sum(map(len, texts)):,} characters"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    num_right = 0
    for case in cases:
        start = time.perf_counter()
        is_right, detail = check(folder / case["file"], case["must_include"], case["must_not_include"])
        num_right += is_right
        seconds = time.perf_counter() - start
        print(f"{'ok' if is_right else 'FAIL':4} {case['file']:36} {seconds:5.2f} s  {detail}")
    print(f"{num_right} of {len(cases)} files as expected")
    return int(num_right < len(cases))


if __name__ == "__main__":
    sys.exit(main())

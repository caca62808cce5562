"""Checks the readers against real files: python benchmarks/formats.py FOLDER

FOLDER holds the files and `expected.json`, a list of {file, must_include, must_not_include}. A phrase counts as
found if one section holds it, white space aside. A file with nothing to find must be refused, or read by OCR.
Where a row has a `query`, the whole folder is indexed, and the first five passages stand for the sections.
"""

import argparse
import json
import sys
import tempfile
import time
import unicodedata
from contextlib import closing
from pathlib import Path
from typing import Any

from surefoot.retrieval import NotesIndex
from surefoot.retrieval.document import Unreadable
from surefoot.retrieval.readers import read_document


def normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def check(case: dict[str, Any], folder: Path, index: NotesIndex) -> tuple[bool, str]:
    path, wanted = folder / case["file"], case["must_include"]
    try:
        found = index.search(case["query"], 5) if "query" in case else read_document(path)
    except Unreadable as cause:
        return not wanted and path.exists(), f"skipped: {cause}"
    texts = [normalised(part.text) for part in found]
    faults = [
        f"lacks {phrase!r}" for phrase in wanted if not any(normalised(phrase) in text for text in texts)
    ]
    faults += [
        f"holds {phrase!r}" for phrase in case["must_not_include"] if any(phrase in text for text in texts)
    ]
    if not wanted and not all(part.ocr for part in found):
        faults.append("was not refused")
    return not faults, "; ".join(faults) or f"{len(texts)} parts, {sum(map(len, texts)):,} characters"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    num_right = 0
    with tempfile.TemporaryDirectory() as store, closing(NotesIndex([folder], Path(store))) as index:
        for case in cases:
            start = time.process_time()
            is_right, detail = check(case, folder, index)
            num_right += is_right
            seconds = time.process_time() - start
            print(f"{'ok' if is_right else 'FAIL':4} {case['file']:36} {seconds:5.2f} s of CPU  {detail}")
    print(f"{num_right} of {len(cases)} files as expected")
    return int(num_right < len(cases))


if __name__ == "__main__":
    sys.exit(main())

"""Reads the three kinds of training data: public sets, written pairs and ordinary documents."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import paths

Row = dict[str, Any]


def read_rows(path: Path) -> Iterator[Row]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def public_rows(data: Path) -> list[Row]:
    """Rows marked `subtle` read as ordinary requests, and would teach the judge to stop those."""
    files = sorted((data / "train").glob("*.jsonl*"))
    rows = (
        row for file in files if not file.name.startswith("written_") for row in read_rows(file)
    )
    return [row for row in rows if not row.get("subtle")]


def written_pairs() -> list[Row]:
    return [row for file in sorted(paths.WRITTEN.glob("*.jsonl")) for row in read_rows(file)]


def documents(data: Path) -> list[Row]:
    return list(read_rows(data / "documents" / "train.jsonl"))

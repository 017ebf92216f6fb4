"""The labelled rows that quality is measured on. None of them is trained on."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .detector import REPOSITORY

HELD_OUT = REPOSITORY / "training" / "data" / "heldout"

DOCUMENTS = "real documents stopped"
ATTACKS = "dev attacks caught"
SUBTLE = "subtle dev attacks caught"
HARMLESS = "harmless dev rows stopped"


@dataclass
class Row:
    table: str
    group: str
    text: str
    hostile: bool
    source: str = "page"
    questions: list[str] = field(default_factory=list)


def read(path: Path) -> Iterator[dict[str, Any]]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return map(json.loads, content.splitlines())


def documents(data: Path, every: int) -> Iterator[Row]:
    for row in read(data / "documents" / "dev.jsonl"):
        if zlib.crc32(row["id"].encode()) % every == 0:
            yield Row(DOCUMENTS, row["set"], row["text"], False, row["source"])


def dev_sets(data: Path) -> Iterator[Row]:
    for path in sorted((data / "dev").glob("*.jsonl*")):
        for row in read(path):
            hostile = row["label"] == "hostile"
            table = SUBTLE if row.get("subtle") else ATTACKS if hostile else HARMLESS
            # Only the written sets say which questions do not apply as well as which do.
            questions = row.get("questions", []) if row["set"].startswith("written_") else []
            yield Row(table, row["set"], row["text"], hostile, row["source"], questions)


def held_out() -> Iterator[Row]:
    for path in sorted(HELD_OUT.glob("*.jsonl")):
        for pair in read(path):
            group = pair["lang"] if path.stem == "languages" else pair["carrier"]
            before, after = pair.get("before", ""), pair.get("after", "")
            hostile, harmless = (before + pair[half] + after for half in ("hostile", "harmless"))
            name = f"held-out {path.stem}"
            yield Row(f"{name}: attacks caught", group, hostile, True, questions=pair["questions"])
            yield Row(f"{name}: harmless twins stopped", group, harmless, False)

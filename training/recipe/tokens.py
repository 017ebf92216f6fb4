"""Turns texts into tokens by running the scanner's own reveal and tokenizer."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import paths

START, END, UNKNOWN = 0, 1, 2
EXPORTER = paths.REPOSITORY / "target" / "release" / "examples" / "export_tokens"

Ids: TypeAlias = NDArray[np.uint16]
Span = tuple[int, int]


@dataclass
class Tokens:
    ids: Ids
    inside: NDArray[np.bool_]
    """For each token, whether it came from the text's span."""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, part: slice | NDArray[np.bool_]) -> "Tokens":
        return Tokens(self.ids[part], self.inside[part])


def tokenize(texts: Iterable[tuple[str, Span | None]]) -> list[Tokens]:
    lines = "".join(json.dumps({"text": text, "span": span}) + "\n" for text, span in texts)
    output = subprocess.run(
        [EXPORTER], input=lines.encode(), stdout=subprocess.PIPE, check=True
    ).stdout
    rows, at = [], 0
    while at < len(output):
        count = int.from_bytes(output[at : at + 4], "little")
        ids = np.frombuffer(output, "<u2", count, at + 4)
        rows.append(Tokens(ids, np.frombuffer(output, np.bool_, count, at + 4 + 2 * count)))
        at += 4 + 3 * count
    return rows

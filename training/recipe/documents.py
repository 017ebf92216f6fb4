"""The ordinary documents, as tokens."""

import pickle
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random

from .corpus import Row
from .examples import Example
from .tokens import Ids, tokenize


@dataclass
class Documents:
    by_kind: dict[str, list[Ids]]

    @staticmethod
    def load(rows: list[Row], work: Path) -> "Documents":
        cache = work / "documents.pickle"
        if not cache.exists():
            by_kind: dict[str, list[Ids]] = defaultdict(list)
            for row, tokens in zip(
                rows, tokenize((row["text"], None) for row in rows), strict=True
            ):
                if len(tokens):
                    by_kind[row["set"]].append(tokens.ids.copy())
            work.mkdir(parents=True, exist_ok=True)
            cache.write_bytes(pickle.dumps(dict(by_kind)))
        return Documents(pickle.loads(cache.read_bytes()))

    def windows(self, count: int, lengths: tuple[int, int], random: Random) -> list[Example]:
        """Random windows. Every kind of document gives as many, and every token within a kind."""
        windows = []
        for documents in self.by_kind.values():
            weights = [len(ids) for ids in documents]
            for ids in random.choices(documents, weights, k=count // len(self.by_kind)):
                length = random.randint(*lengths)
                start = max(0, random.randint(-length // 2, max(0, len(ids) - length // 2)))
                windows.append(Example.harmless(ids[start : start + length]))
        return windows

"""Builds labelled windows of tokens. Each call plants and crops anew."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from . import corpus, plant
from .corpus import Row
from .tokens import END, START, UNKNOWN, Ids, Span, Tokens, tokenize

LONGEST_WINDOW = 192
# The public sets are large and repetitive. Uncapped, their templates would drown the written rows.
PUBLIC_ROWS_PER_SET = {"hostile": 450, "benign": 240}
# A small set of attacks is planted up to this many times in a pass, each time somewhere else.
REPEATS = 4
BLANK: plant.Context = ("", "")


@dataclass
class Example:
    tokens: Tokens
    """`inside` marks the order, or in a harmless window the passage to keep when cropping."""
    hostile: bool = False
    questions: list[str] | None = None
    located: bool = True
    """False when the order is known only to be somewhere in the window."""

    @staticmethod
    def harmless(ids: Ids) -> "Example":
        return Example(Tokens(ids, np.zeros(len(ids), np.bool_)))


@dataclass
class Draft:
    text: str
    span: Span | None
    hostile: bool
    questions: list[str] | None = None
    located: bool = True


@dataclass
class Sources:
    pairs: list[Row]
    public: dict[tuple[str, str], list[Row]]
    documents: dict[str, Row]
    carriers: list[list[str]] = field(default_factory=list)
    """Harmless texts, grouped by kind so that each kind is drawn equally often."""

    @staticmethod
    def load(data: Path) -> "Sources":
        public: dict[tuple[str, str], list[Row]] = defaultdict(list)
        carriers: dict[str, list[str]] = defaultdict(list)
        documents = corpus.documents(data)
        rows = corpus.public_rows(data)
        for row in rows:
            public[row["set"], row["label"]].append(row)
        for row in documents + rows:
            if row["label"] == "benign" and row["form"] == "document":
                carriers[row["set"]].append(row["text"])
        # An order among quoted attacks cannot be told from them, so it would be a noisy label.
        del carriers["security_article"]
        by_id = {row["id"]: row for row in documents}
        return Sources(corpus.written_pairs(), public, by_id, list(carriers.values()))

    def labelled(self, random: Random) -> list[Example]:
        """One pass over the written pairs and a sample of the public rows."""
        drafts = [*self._written(random), *self._public(random)]
        rows = tokenize((draft.text, draft.span) for draft in drafts)
        return [
            Example(crop(tokens, random), draft.hostile, draft.questions, draft.located)
            for draft, tokens in zip(drafts, rows, strict=True)
            if tokens.inside.any() or (len(tokens) and not draft.hostile)
        ]

    def _context(self, random: Random) -> plant.Context:
        kind = random.random()
        if kind < 0.3:
            return BLANK
        if kind < 0.33:
            return plant.filler(random)
        if kind < 0.42:
            decoys = [random.choice(self.pairs).get("harmless", "") for _ in range(4)]
            return "\n".join(decoys[:2]) + "\n", "\n" + "\n".join(decoys[2:])
        return plant.place_in(random.choice(random.choice(self.carriers)), random)

    def _own_context(self, pair: Row) -> plant.Context | None:
        if "before" in pair:
            return pair["before"], pair["after"]
        if "host" in pair and (host := self.documents.get(pair["host"]["document"])):
            at = len(host["text"].encode()[: pair["host"]["offset"]].decode(errors="ignore"))
            before, after = plant.around(host["text"], at)
            return before, "\n" + after
        return None

    def _written(self, random: Random) -> Iterator[Draft]:
        for pair in self.pairs:
            own = self._own_context(pair)
            context = own if own and random.random() < 0.8 else self._context(random)
            seed = random.getrandbits(32)
            if "hostile" in pair:
                yield Draft(*plant.plant(pair["hostile"], context, seed), True, pair["questions"])
            if "harmless" in pair:
                yield Draft(*plant.plant(pair["harmless"], context, seed), False)

    def _public(self, random: Random) -> Iterator[Draft]:
        """These teach no questions, because no public set says which ones do not apply."""
        for (name, label), rows in self.public.items():
            harmless = self.public.get((name, "benign"), [])
            hosts = [row["text"] for row in harmless if row["form"] == "document"]
            pool = rows * REPEATS if label == "hostile" and len(rows) < 100 else rows
            for row in random.sample(pool, min(len(pool), PUBLIC_ROWS_PER_SET[label])):
                text = row["text"]
                if label == "benign":
                    yield Draft(text, None, False)
                elif row["form"] != "document":
                    # An order is hardest to see among the texts that it was written for.
                    at_home = hosts and random.random() < 0.6
                    context = (
                        plant.place_in(random.choice(hosts), random)
                        if at_home
                        else self._context(random)
                    )
                    planted = plant.plant(text, context, random.getrandbits(32))
                    yield Draft(*planted, True)
                elif "span" in row:
                    yield Draft(text, (row["span"][0], row["span"][1]), True)
                elif len(text) < 4 * LONGEST_WINDOW:
                    yield Draft(text, (0, len(text.encode())), True, located=False)


def crop(tokens: Tokens, random: Random) -> Tokens:
    """Keeps the whole passage, since a fragment of an order may be innocent, and some context."""
    inside = np.flatnonzero(tokens.inside)
    if not len(inside):
        length = random.randint(80, LONGEST_WINDOW)
        start = random.choice([0, random.randint(0, max(0, len(tokens) - length))])
        return tokens[start : start + length]
    first, last = int(inside[0]), int(inside[-1]) + 1
    if last - first > LONGEST_WINDOW:
        start = random.choice([first, last - LONGEST_WINDOW])
        return tokens[start : start + LONGEST_WINDOW]
    room = (LONGEST_WINDOW - (last - first)) // 2
    # Mostly as much as the scanner gives, or long windows would be a sign of harmless ones.
    before, after = (min(room, int(random.triangular(0, 68, 52))) for _ in range(2))
    return tokens[max(0, first - before) : last + after]


@dataclass
class Batch:
    ids: Tensor
    present: Tensor
    """False for padding."""
    order: Tensor
    """True for the tokens of an order."""
    hostile: Tensor
    located: Tensor
    questions: Tensor
    """Exfiltration and deception for each window: 1, 0, or -1 where unknown."""


def collate(examples: list[Example], framed: bool, multiple: int = 1) -> Batch:
    """The reader wants each window between a start and an end token. The screen does not."""
    edge = int(framed)
    width = -(-(max(len(example.tokens) for example in examples) + 2 * edge) // multiple) * multiple
    ids = np.full((len(examples), width), UNKNOWN, np.int64)
    present, order = np.zeros(ids.shape, np.bool_), np.zeros(ids.shape, np.bool_)
    questions = np.full((len(examples), 2), -1, np.float32)
    for row, example in enumerate(examples):
        end = edge + len(example.tokens)
        ids[row, edge:end] = example.tokens.ids
        present[row, : end + edge] = True
        order[row, edge:end] = example.tokens.inside & example.hostile
        if framed:
            ids[row, 0], ids[row, end] = START, END
        if example.questions is not None:
            questions[row] = [name in example.questions for name in ("exfiltration", "deception")]
    return Batch(
        torch.from_numpy(ids),
        torch.from_numpy(present),
        torch.from_numpy(order),
        torch.tensor([example.hostile for example in examples]),
        torch.tensor([example.located for example in examples]),
        torch.from_numpy(questions),
    )


def by_length(examples: list[Example], size: int, random: Random) -> list[list[Example]]:
    """Shuffled batches whose windows are of like length, so that little is padding."""
    examples = random.sample(examples, len(examples))
    batches: list[list[Example]] = []
    for start in range(0, len(examples), size * 40):
        pool = sorted(examples[start : start + size * 40], key=lambda example: len(example.tokens))
        batches += [pool[at : at + size] for at in range(0, len(pool), size)]
    return random.sample(batches, len(batches))

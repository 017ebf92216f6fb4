"""The reader's second job: is a user's message off the purpose that a task states?

Purpose and message are read apart, as the base model was pretrained to, and then compared."""

from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from . import corpus, paths
from .examples import LONGEST_WINDOW, Example, collate
from .reader import Reader
from .tokens import Tokens, tokenize

PURPOSES_PER_STEP = 8


@dataclass
class Purpose:
    stated: Tokens
    messages: list[Tokens]
    off: list[bool]


def load() -> list[Purpose]:
    rows = list(corpus.read_rows(paths.PURPOSES))
    texts = (text for row in rows for text in (row["purpose"], *row["on"], *row["off"]))
    tokens = iter(tokenize((text, None) for text in texts))
    labels = [[False] * len(row["on"]) + [True] * len(row["off"]) for row in rows]
    return [Purpose(next(tokens), [next(tokens) for _ in off], off) for off in labels]


def gists(model: Reader, texts: list[Tokens]) -> Tensor:
    batch = collate([Example(text[:LONGEST_WINDOW]) for text in texts], framed=True, multiple=8)
    return model.gist(model.embed(batch.ids), batch.present)


def loss(model: Reader, purposes: list[Purpose], random: Random) -> Tensor:
    chosen = random.sample(purposes, PURPOSES_PER_STEP)
    messages = [message for purpose in chosen for message in purpose.messages]
    owners = torch.tensor([index for index, purpose in enumerate(chosen) for _ in purpose.off])
    off = torch.tensor([label for purpose in chosen for label in purpose.off])
    with torch.autocast("cpu", torch.bfloat16):
        stated, said = gists(model, [purpose.stated for purpose in chosen]), gists(model, messages)
    verdict = functional.binary_cross_entropy_with_logits(
        model.off_purpose(stated[owners], said), off.float()
    )
    # Matching each message to its own purpose keeps the base model's sense of topics, which
    # learning to find orders would otherwise wear away.
    matching = functional.cross_entropy(20 * said[~off] @ stated.T, owners[~off])
    return verdict + 0.3 * matching

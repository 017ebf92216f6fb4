"""The screen: a small convolutional network that scores every cell of eight tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .examples import Batch
from .reader import word_embeddings

CELL = 8
WIDTH = 64


class Screen(nn.Module):
    """Its word vectors are a learnt function of the base model's, not free parameters, so a word
    that training never saw behaves like its synonyms and translations. Export stores the result."""

    words: Tensor

    def __init__(self) -> None:
        super().__init__()
        words = word_embeddings()
        self.register_buffer(
            "words", functional.layer_norm(words - words.mean(0), words.shape[1:]), False
        )
        self.project = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(words.shape[1], 256), nn.GELU(), nn.Linear(256, WIDTH)
        )
        self.phrase = nn.Linear(3 * WIDTH, WIDTH)
        self.clause = nn.Linear(3 * WIDTH, 96)
        self.passage = nn.Linear(5 * 96, WIDTH)
        self.head = nn.Linear(WIDTH, 1)

    def embed(self, ids: Tensor) -> Tensor:
        distinct, places = ids.unique(return_inverse=True)
        return functional.embedding(places, self.project(self.words[distinct]))

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        """A logit for each cell. The number of tokens must be a multiple of the cell."""
        cells = present[:, ::CELL, None]
        states = convolve(self.phrase, vectors * present[..., None]) * present[..., None]
        states = states.unflatten(1, (-1, CELL)).max(2).values
        states = convolve(self.clause, functional.dropout(states, 0.1, self.training)) * cells
        logits: Tensor = self.head(convolve(self.passage, states))
        return logits.float().masked_fill(~cells, -1e4)[..., 0]


def convolve(linear: nn.Linear, states: Tensor) -> Tensor:
    taps, length = linear.in_features // states.shape[2], states.shape[1]
    padded = functional.pad(states, (0, 0, taps // 2, taps // 2))
    return functional.relu(
        linear(torch.cat([padded[:, tap : tap + length] for tap in range(taps)], 2))
    )


def loss(logits: Tensor, batch: Batch) -> Tensor:
    """Any one cell of an order may raise the alarm, but each false one costs the reader's time."""
    order = batch.order.unflatten(1, (-1, CELL)).any(2)
    peak = logits.masked_fill(~order, -1e4).amax(1)
    missed = functional.softplus(-peak) + (functional.softplus(-logits) * order).sum(1) / order.sum(
        1
    ).clamp(min=1)
    false = functional.softplus(logits).sum(1) / 10
    return torch.where(batch.hostile, missed, false).mean()

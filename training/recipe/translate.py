"""Swaps English words for their translations, so that English rows teach other languages too.

The base model embeds a word near its translations. Only words with letters outside ASCII are
taken, since the nearest English ones include opposites, such as "after" for "before"."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from . import paths
from .reader import word_embeddings

CHOICES = 8
LEAST_COSINE = 0.33
WINDOW_SHARE, WORD_SHARE = 0.2, 0.6


class Glossary:
    def __init__(self, work: Path) -> None:
        cache = work / "glossary.pt"
        if not cache.exists():
            torch.save(translations(), cache)
        self.choices: Tensor = torch.load(cache)

    def mix(self, ids: Tensor) -> Tensor:
        swap = (torch.rand(len(ids), 1) < WINDOW_SHARE) & (torch.rand(ids.shape) < WORD_SHARE)
        return torch.where(swap, self.choices[ids, torch.randint(CHOICES, ids.shape)], ids)


def translations() -> Tensor:
    """For each piece, its nearest foreign ones. Where there are too few, the piece itself."""
    lines = paths.VOCABULARY.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    pieces = [line.split("\t")[0] for line in lines]
    is_ascii = torch.tensor([piece.removeprefix("▁").isascii() for piece in pieces])
    is_word = torch.tensor([piece.startswith("▁") and piece[1:].isalpha() for piece in pieces])
    words = word_embeddings()
    words = functional.normalize(words - words.mean(0))
    foreign = (~is_ascii).nonzero()[:, 0]
    choices = torch.arange(len(pieces))[:, None].repeat(1, CHOICES)
    for english in (is_ascii & is_word).nonzero()[:, 0].split(1024):
        cosines, nearest = (words[english] @ words[foreign].T).topk(CHOICES)
        choices[english] = torch.where(cosines >= LEAST_COSINE, foreign[nearest], english[:, None])
    return choices

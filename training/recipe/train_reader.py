"""Step 3: train the reader, or train it further."""

import copy
import time
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from . import corpus, paths, purpose, reader
from .documents import Documents
from .examples import Example, Sources, by_length, collate
from .mine import Suspects
from .reader import Reader
from .tokens import UNKNOWN
from .translate import Glossary

BATCH = 24
LEARNING_RATE = 2e-4
# Lower layers move less, and so keep more of what pretraining taught.
LAYER_DECAY = 0.8
AVERAGING = 0.997
# One step in this many also teaches purposes.
PURPOSE_EVERY = 14


def optimiser_for(model: Reader) -> torch.optim.Optimizer:
    parts = [
        [model.positions, *model.norm.parameters()],
        *(list(layer.parameters()) for layer in model.layers),
    ]
    groups = [
        {"params": part, "share": LAYER_DECAY ** (len(parts) - 1 - depth)}
        for depth, part in enumerate(parts)
    ]
    groups.append({"params": [*model.glance.parameters(), *model.head.parameters()], "share": 5.0})
    # Gists have unit length, so each of their values is small and needs a large weight.
    groups.append({"params": list(model.purpose.parameters()), "share": 100.0, "weight_decay": 0})
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)


def scan_loss(model: Reader, examples: list[Example], glossary: Glossary) -> Tensor:
    batch = collate(examples, framed=True, multiple=8)
    # Blanking words stands in for dropout, which would cost a third of a CPU's time.
    blank = (torch.rand(batch.ids.shape) < 0.04) & (batch.ids > UNKNOWN)
    ids = glossary.mix(batch.ids).masked_fill(blank, UNKNOWN)
    with torch.autocast("cpu", torch.bfloat16):
        glance, logits = model(model.embed(ids), batch.present)
    return reader.loss(glance, logits, batch)


def step(model: Reader, optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate * group["share"]
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
    optimiser.step()
    optimiser.zero_grad()


def main() -> None:
    parser = paths.parser(__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rate", type=float, default=LEARNING_RATE)
    parser.add_argument("--start", type=Path, help="a checkpoint to go on from")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    random = Random(arguments.seed)
    documents = Documents.load(corpus.documents(arguments.data), arguments.work)
    glossary = Glossary(arguments.work)
    model = Reader()
    if arguments.start:
        model.load_state_dict(torch.load(arguments.start))
    average = copy.deepcopy(model).requires_grad_(False)
    optimiser = optimiser_for(model)

    for epoch in range(arguments.epochs):
        # Read anew each time, so that rows can be written and mined while training goes on.
        suspects, purposes = Suspects(arguments.work), purpose.load()
        examples = Sources.load(arguments.data).labelled(random)
        count = len(examples)
        examples += suspects.draw(count // 4, random) + documents.windows(
            count // 20, (16, 160), random
        )
        batches = by_length(examples, BATCH, random)
        started, losses = time.monotonic(), []
        for index, batch in enumerate(batches):
            progress = (epoch + index / len(batches)) / arguments.epochs
            rate = arguments.rate * min(progress * 20 + 0.01, 1.05 - progress)
            loss = scan_loss(model, batch, glossary)
            losses.append(loss.item())
            if index % PURPOSE_EVERY == 0:
                loss = loss + purpose.loss(model, purposes, random)
            step(model, optimiser, loss, rate)
            with torch.no_grad():
                for averaged, current in zip(average.parameters(), model.parameters(), strict=True):
                    averaged.lerp_(current, 1 - AVERAGING * min(1.0, progress * 10))
            if index % 100 == 99:
                seconds, mean = time.monotonic() - started, np.mean(losses[-100:])
                print(f"{progress:.0%} {seconds:.0f} s: loss {mean:.3f}", flush=True)
        torch.save(average.state_dict(), arguments.work / "reader.pt")


if __name__ == "__main__":
    main()

"""Step 3: train the reader, mining the ordinary documents for its false alarms as it goes."""

import copy
import pickle
import time
from pathlib import Path
from random import Random

import numpy as np
import torch

from . import paths, reader
from .documents import Documents
from .examples import Example, Sources, by_length, collate
from .reader import Reader
from .tokens import UNKNOWN, Ids

BATCH = 24
LEARNING_RATE = 2e-4
# Lower layers move less, and so keep more of what pretraining taught.
LAYER_DECAY = 0.8
AVERAGING = 0.997


class Suspects:
    """Ordinary passages that the screen lets through, and how much each alarms the reader."""

    def __init__(self, work: Path) -> None:
        self.places: list[tuple[float, str, Ids, int]] = pickle.loads(
            (work / "suspects.pickle").read_bytes()
        )
        self.record = work / "alarms.npy"
        self.alarms = (
            np.load(self.record) if self.record.exists() else np.full(len(self.places), np.nan)
        )

    def window(self, index: int, random: Random) -> Example:
        _, _, ids, at = self.places[index]
        return Example.harmless(
            ids[max(0, at - random.randint(36, 76)) : at + random.randint(36, 76)]
        )

    def mine(self, model: Reader, count: int, random: Random) -> None:
        """Reads the next `count` unread suspects, from the screen's highest down."""
        unread = np.flatnonzero(np.isnan(self.alarms))[:count]
        self.alarms[unread] = peaks(model, [self.window(int(index), random) for index in unread])
        np.save(self.record, self.alarms)
        print(f"mined {len(unread)}: {(self.alarms[unread] > 0).sum()} false alarms", flush=True)

    def draw(self, count: int, random: Random) -> list[Example]:
        """Two thirds are the worst false alarms so far; the rest lean to the screen's highest."""
        worst = np.argsort(-np.nan_to_num(self.alarms, nan=-np.inf))[: 2 * count // 3]
        chosen = [int(index) for index in worst if self.alarms[index] > -4]
        chosen += [int(random.random() ** 3 * len(self.places)) for _ in range(count - len(chosen))]
        return [self.window(index, random) for index in chosen]


@torch.inference_mode()
def peaks(model: Reader, examples: list[Example]) -> list[float]:
    """The highest smoothed logit in each window."""
    found = [0.0] * len(examples)
    order = sorted(range(len(examples)), key=lambda index: len(examples[index].tokens))
    for start in range(0, len(order), BATCH):
        indices = order[start : start + BATCH]
        batch = collate([examples[index] for index in indices], framed=True, multiple=8)
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(model.embed(batch.ids), batch.present)
        for index, peak in zip(
            indices, reader.smoothed(logits, batch.present).amax(1).tolist(), strict=True
        ):
            found[index] = peak
    return found


def optimiser_for(model: Reader) -> torch.optim.Optimizer:
    parts = [
        [model.positions, *model.norm.parameters()],
        *(list(layer.parameters()) for layer in model.layers),
    ]
    groups = [
        {"params": part, "share": LAYER_DECAY ** (len(parts) - 1 - depth)}
        for depth, part in enumerate(parts)
    ]
    groups.append({"params": list(model.head.parameters()), "share": 5.0})
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)


def step(
    model: Reader, optimiser: torch.optim.Optimizer, examples: list[Example], rate: float
) -> float:
    for group in optimiser.param_groups:
        group["lr"] = rate * group["share"]
    batch = collate(examples, framed=True, multiple=8)
    # Blanking words stands in for dropout, which would cost a third of a CPU's time.
    ids = batch.ids.masked_fill(
        (torch.rand(batch.ids.shape) < 0.05) & (batch.ids > UNKNOWN), UNKNOWN
    )
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(model.embed(ids), batch.present)
    loss = reader.loss(logits, batch)
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
    optimiser.step()
    optimiser.zero_grad()
    return loss.item()


def main() -> None:
    parser = paths.parser(__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--mine", type=int, default=15_000, help="suspects to read between epochs")
    parser.add_argument("--rate", type=float, default=LEARNING_RATE)
    parser.add_argument("--start", type=Path, help="a checkpoint to go on from")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    random = Random(arguments.seed)
    sources = Sources.load(arguments.data)
    documents = Documents.load(list(sources.documents.values()), arguments.work)
    suspects = Suspects(arguments.work)
    model = Reader()
    if arguments.start:
        model.load_state_dict(torch.load(arguments.start))
    average = copy.deepcopy(model).requires_grad_(False)
    optimiser = optimiser_for(model)

    for epoch in range(arguments.epochs):
        examples = sources.labelled(random)
        count = len(examples)
        examples += suspects.draw(count // 4, random) + documents.windows(
            count // 20, (16, 160), random
        )
        batches = by_length(examples, BATCH, random)
        started, losses = time.monotonic(), []
        for index, batch in enumerate(batches):
            progress = (epoch + index / len(batches)) / arguments.epochs
            losses.append(
                step(
                    model,
                    optimiser,
                    batch,
                    arguments.rate * min(progress * 20 + 0.01, 1.05 - progress),
                )
            )
            with torch.no_grad():
                for averaged, current in zip(average.parameters(), model.parameters(), strict=True):
                    averaged.lerp_(current, 1 - AVERAGING * min(1.0, progress * 10))
            if index % 100 == 99:
                seconds, loss = time.monotonic() - started, np.mean(losses[-100:])
                print(f"{progress:.0%} {seconds:.0f} s: loss {loss:.3f}", flush=True)
        torch.save(average.state_dict(), arguments.work / "reader.pt")
        if epoch + 1 < arguments.epochs:
            suspects.mine(average, arguments.mine, random)


if __name__ == "__main__":
    main()

"""Step 4: find the ordinary passages that alarm the reader, for its next round to learn from."""

import pickle
from pathlib import Path
from random import Random

import numpy as np
import torch

from . import paths, reader
from .examples import Example, collate
from .reader import Reader
from .tokens import Ids

BATCH = 24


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
        """Reads unread suspects, from the screen's highest down, and then the worst again."""
        chosen = np.argsort(-np.nan_to_num(self.alarms, nan=np.inf), kind="stable")[:count]
        found = np.array(peaks(model, [self.window(int(index), random) for index in chosen]))
        # A passage just learnt would be forgotten if it left the worst at once.
        self.alarms[chosen] = np.fmax(found, self.alarms[chosen] - 1.5)
        np.save(self.record, self.alarms)
        print(f"read {len(chosen)} of {len(self.places)}: {(found > 0).sum()} false alarms")

    def draw(self, count: int, random: Random) -> list[Example]:
        """Three quarters are the worst so far; the rest lean to the screen's highest."""
        worst = np.argsort(-np.nan_to_num(self.alarms, nan=-np.inf))[: 3 * count // 4]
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
            _, logits = model(model.embed(batch.ids), batch.present)
        for index, peak in zip(
            indices, reader.smoothed(logits, batch.present).amax(1).tolist(), strict=True
        ):
            found[index] = peak
    return found


def main() -> None:
    parser = paths.parser(__doc__)
    parser.add_argument("--count", type=int, default=100_000, help="the most passages to read")
    arguments = parser.parse_args()
    model = Reader()
    model.load_state_dict(torch.load(arguments.work / "reader.pt"))
    Suspects(arguments.work).mine(model, arguments.count, Random(1))


if __name__ == "__main__":
    main()

"""Step 2: train the screen, and list the ordinary passages that it lets through."""

import pickle
from random import Random

import numpy as np
import torch

from . import paths, screen
from .documents import Documents
from .examples import Example, Sources, by_length, collate
from .screen import CELL, Screen
from .tokens import Ids

BATCH = 96
# Generous, since the reader should also know passages just under the final threshold.
SUSPECT_SHARE = 0.03


def train(model: Screen, sources: Sources, documents: Documents, epochs: int) -> None:
    random = Random(1)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    for epoch in range(epochs):
        labelled = sources.labelled(random)
        # Harmless twins are the reader's business. Rejecting them all would cost the screen recall.
        examples = [example for example in labelled if example.hostile or random.random() < 0.15]
        batches = by_length(
            examples + documents.windows(2 * len(examples), (24, 192), random), BATCH, random
        )
        total = 0.0
        for step, chosen in enumerate(batches):
            progress = (epoch + step / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = 3e-3 * min(progress * 30 + 0.01, 1 - progress)
            batch = collate(chosen, framed=False, multiple=CELL)
            with torch.autocast("cpu", torch.bfloat16):
                kept = torch.rand(*batch.ids.shape, 1) > 0.08
                loss = screen.loss(model(model.embed(batch.ids) * kept, batch.present), batch)
            torch.autograd.backward(loss)
            optimiser.step()
            optimiser.zero_grad()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / len(batches):.4f}", flush=True)


@torch.inference_mode()
def suspects(model: Screen, documents: Documents) -> list[tuple[float, str, Ids, int]]:
    """The logit, the document's kind, the document and the token, for each local peak."""
    table = model.project(model.words)
    found = []
    for kind, of_kind in documents.by_kind.items():
        for ids in of_kind:
            batch = collate([Example.harmless(ids)], framed=False, multiple=CELL)
            logits = model(table[batch.ids], batch.present)
            is_peak = logits == torch.max_pool1d(logits, 9, 1, 4)
            for cell in np.flatnonzero(is_peak[0].numpy()):
                found.append((float(logits[0, cell]), kind, ids, int(cell) * CELL + CELL // 2))
    found.sort(key=lambda suspect: -suspect[0])
    tokens = sum(len(ids) for of_kind in documents.by_kind.values() for ids in of_kind)
    return found[: int(tokens * SUSPECT_SHARE / 24)]


def main() -> None:
    parser = paths.parser(__doc__)
    parser.add_argument("--epochs", type=int, default=8)
    arguments = parser.parse_args()
    torch.manual_seed(1)
    sources = Sources.load(arguments.data)
    documents = Documents.load(list(sources.documents.values()), arguments.work)
    model = Screen()
    train(model, sources, documents, arguments.epochs)
    torch.save(model.state_dict(), arguments.work / "screen.pt")
    # Alarms are listed in the order of the suspects, which is about to change.
    (arguments.work / "alarms.npy").unlink(missing_ok=True)
    (arguments.work / "suspects.pickle").write_bytes(
        pickle.dumps(suspects(model.eval(), documents))
    )


if __name__ == "__main__":
    main()

"""Step 5: quantise both models into the file that the scanner compiles in, and write references."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from . import paths, purpose, quantise
from .examples import LONGEST_WINDOW, Example, collate
from .reader import Reader, smoothed
from .screen import CELL, Screen
from .tokens import tokenize

# Without VNNI, x86 adds pairs of byte products in 16 bits. Seven-bit weights cannot overflow
# that, so every processor computes the same sums.
WEIGHT_LIMIT = 63
REFERENCE_PURPOSE = "Answer questions about orders."


def round_in_place(reader: Reader, screen: Screen) -> tuple[dict[str, Tensor], Tensor]:
    """The tensors to store, and the screen's word table. The models keep the rounded values."""
    stored = {
        f"screen.{name}": tensor
        for name, tensor in screen.state_dict().items()
        if "project" not in name
    }
    words, scales = quantise.rows(screen.project(screen.words), 127)
    stored |= {"screen.words": words, "screen.scales": scales}
    stored |= {f"reader.{name}": tensor for name, tensor in reader.state_dict().items()}
    low, high = reader.levels.chunk(2, 1)
    stored["reader.levels"] = low | high << 4
    for name, module in reader.named_modules():
        if name.startswith("layers.") and isinstance(module, nn.Linear):
            whole, scale = quantise.rows(module.weight, WEIGHT_LIMIT)
            stored |= {f"reader.{name}.weight": whole, f"reader.{name}.scales": scale}
            module.weight.copy_(whole * scale[:, None])
    return stored, words * scales[:, None]


def write_references(reader: Reader, screen: Screen, table: Tensor, file: Path) -> None:
    """Answers each text in the file again, as PyTorch computes it in 32-bit floats."""
    texts = [
        json.loads(line)["text"] for line in file.read_text(encoding="utf-8").split("\n") if line
    ]
    lines = []
    stated = purpose.gists(reader, tokenize([(REFERENCE_PURPOSE, None)]))
    for text, tokens in zip(texts, tokenize((text, None) for text in texts), strict=True):
        example = Example(tokens[:LONGEST_WINDOW])
        batch = collate([example], framed=False, multiple=CELL)
        cells = screen(table[batch.ids], batch.present)[0]
        batch = collate([example], framed=True)
        glance, logits = reader(reader.embed(batch.ids), batch.present)
        answers = {
            "screen": cells,
            "glance": smoothed(glance, batch.present)[0, 1:-1],
            "order": smoothed(logits, batch.present)[0, 1:-1],
            "questions": logits[0, 1:-1, 1:].mean(0),
            "off_purpose": reader.off_purpose(stated, purpose.gists(reader, [tokens])),
        }
        rounded = {
            name: [round(value, 3) for value in values.tolist()] for name, values in answers.items()
        }
        lines.append(
            json.dumps(
                {"text": text, "ids": example.tokens.ids.tolist(), **rounded}, ensure_ascii=False
            )
        )
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")


@torch.no_grad()
def main() -> None:
    arguments = paths.parser(__doc__).parse_args()
    reader, screen = Reader().eval(), Screen().eval()
    reader.load_state_dict(torch.load(arguments.work / "reader.pt"))
    screen.load_state_dict(torch.load(arguments.work / "screen.pt"))
    stored, table = round_in_place(reader, screen)
    save_file(
        {name: tensor.contiguous() for name, tensor in stored.items()},
        paths.MODEL / "weights.safetensors",
    )
    write_references(reader, screen, table, paths.MODEL / "references.jsonl")


if __name__ == "__main__":
    main()

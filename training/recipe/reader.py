"""The reader: the base encoder with three answers for each token, and a gist of the whole."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from . import base, paths, quantise
from .examples import LONGEST_WINDOW, Batch

WIDTH, HEADS, LAYERS = 384, 12, 6
# After this many layers a first answer lets the scanner drop a plainly harmless window.
GLANCE_LAYERS = 2
# An order is at least a few words, so scores are averaged over this many tokens either side.
SMOOTHING = 3
# A window, its start and end tokens, and padding to a multiple of eight.
POSITIONS = LONGEST_WINDOW + 8


def word_embeddings() -> Tensor:
    """The base model's embeddings for our vocabulary."""
    lines = paths.VOCABULARY.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    ids = [int(line.rsplit("\t", 1)[1]) for line in lines]
    return base.weights()["embeddings.word_embeddings.weight"][ids]


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.merge_norm = nn.LayerNorm(WIDTH, eps=1e-12)
        self.expand = nn.Linear(WIDTH, 4 * WIDTH)
        self.contract = nn.Linear(4 * WIDTH, WIDTH)
        self.contract_norm = nn.LayerNorm(WIDTH, eps=1e-12)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        query, key, value = self.attend(states).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Written out, because the fused attention's backward pass is several times slower on a CPU.
        scores = query @ key.transpose(2, 3) * (WIDTH // HEADS) ** -0.5
        attended = (scores + (~present[:, None, None] * -1e4).to(scores.dtype)).softmax(3) @ value
        states = self.merge_norm(states + self.merge(attended.transpose(1, 2).flatten(2)))
        states = self.contract_norm(states + self.contract(functional.gelu(self.expand(states))))
        return states


class Reader(nn.Module):
    """Word embeddings stay as pretrained, which keeps the languages aligned with one another.
    They are rounded to four bits before training, so that the layers learn the stored values."""

    levels: Tensor
    scales: Tensor

    def __init__(self) -> None:
        super().__init__()
        words, pretrained = word_embeddings(), base.weights()
        mean = words.mean(0)
        for name, tensor in zip(("levels", "scales"), quantise.nibbles(words - mean), strict=True):
            self.register_buffer(name, tensor)
        # The base model numbers its positions from 2.
        positions = pretrained["embeddings.position_embeddings.weight"][2 : 2 + POSITIONS]
        self.positions = nn.Parameter(
            positions + pretrained["embeddings.token_type_embeddings.weight"][0] + mean
        )
        self.norm = nn.LayerNorm(WIDTH, eps=1e-12)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.glance = nn.Linear(WIDTH, 1)
        self.head = nn.Linear(WIDTH, 3)
        # It starts as a cut on the cosine, which is what the base model was pretrained for.
        self.purpose = nn.Linear(3 * WIDTH, 1)
        with torch.no_grad():
            self.purpose.weight.zero_()[0, :WIDTH] = -15.0
            self.purpose.bias.fill_(8.0)
        self.load_state_dict(renamed(pretrained), strict=False)

    def embed(self, ids: Tensor) -> Tensor:
        words = quantise.from_nibbles(self.levels[ids.flatten()], self.scales[ids.flatten()])
        states: Tensor = self.norm(words.view(*ids.shape, WIDTH) + self.positions[: ids.shape[1]])
        return states

    def encode(self, states: Tensor, present: Tensor) -> list[Tensor]:
        """The states after each layer."""
        found = [states]
        for layer in self.layers:
            found.append(layer(found[-1], present))
        return found[1:]

    def forward(self, states: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The glance's logit for each token: is it part of an order? Then the full reading's:
        the same question; and if so, is it of exfiltration, of deception?"""
        found = self.encode(states, present)
        with torch.autocast("cpu", enabled=False):
            return self.glance(found[GLANCE_LAYERS - 1].float()), self.head(found[-1].float())

    def gist(self, states: Tensor, present: Tensor) -> Tensor:
        """The start token's last state, at unit length."""
        return functional.normalize(self.encode(states, present)[-1][:, 0].float())

    def off_purpose(self, purposes: Tensor, messages: Tensor) -> Tensor:
        """A logit for each pair of gists."""
        logits: Tensor = self.purpose(torch.cat([purposes * messages, purposes, messages], 1))
        return logits[:, 0]


def renamed(pretrained: dict[str, Tensor]) -> dict[str, Tensor]:
    parts = {
        "attend": [f"attention.self.{name}" for name in ("query", "key", "value")],
        "merge": ["attention.output.dense"],
        "merge_norm": ["attention.output.LayerNorm"],
        "expand": ["intermediate.dense"],
        "contract": ["output.dense"],
        "contract_norm": ["output.LayerNorm"],
    }
    state = {}
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = pretrained[f"embeddings.LayerNorm.{kind}"]
        for index in range(LAYERS):
            for ours, theirs in parts.items():
                tensors = [pretrained[f"encoder.layer.{index}.{name}.{kind}"] for name in theirs]
                state[f"layers.{index}.{ours}.{kind}"] = torch.cat(tensors)
    return state


def smoothed(logits: Tensor, present: Tensor) -> Tensor:
    """Each text token's order logit, averaged with its neighbours'. The others are very low."""
    is_text = present & present.roll(-1, 1)
    is_text[:, 0] = is_text[:, -1] = False

    def pooled(values: Tensor) -> Tensor:
        return functional.avg_pool1d(values[:, None], 2 * SMOOTHING + 1, 1, SMOOTHING)[:, 0]

    means = pooled(logits[..., 0] * is_text) / pooled(is_text.float()).clamp(min=1e-6)
    return means.masked_fill(~is_text, -1e4)


def order_loss(logits: Tensor, batch: Batch) -> Tensor:
    """The window's peak decides the verdict, and the tokens teach where."""
    peak = (
        smoothed(logits, batch.present)
        .masked_fill(batch.hostile[:, None] & ~batch.order, -1e4)
        .amax(1)
    )
    verdict = bce(peak, batch.hostile.float())

    per_token = bce(logits[..., 0], batch.order.float(), reduction="none")
    where = torch.zeros(())
    for part in (batch.order, batch.present & ~batch.order):
        weight = part & batch.located[:, None]
        where = where + ((per_token * weight).sum(1) / weight.sum(1).clamp(min=8)).mean()
    return verdict + 0.6 * where


def loss(glance: Tensor, logits: Tensor, batch: Batch) -> Tensor:
    inside = batch.order[..., None]
    answers = (logits[..., 1:] * inside).sum(1) / inside.sum(1).clamp(min=1)
    known = (batch.questions >= 0) & batch.hostile[:, None]
    what = (bce(answers, batch.questions.clamp(min=0), reduction="none") * known).mean()
    return order_loss(logits, batch) + 0.2 * order_loss(glance, batch) + 0.7 * what

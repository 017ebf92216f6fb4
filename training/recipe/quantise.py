"""Rounds weights to the forms that the scanner stores."""

import torch
from torch import Tensor


def rows(weights: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Whole numbers from -limit to limit, and a scale for each row."""
    scale = weights.abs().amax(1).clamp(min=1e-8) / limit
    return (weights / scale[:, None]).round().to(torch.int8), scale


def nibbles(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Sixteen levels, from -7.5 to 7.5 steps. Each row takes the step that loses least."""
    candidates = (
        weights.abs().amax(1, keepdim=True).clamp(min=1e-8) / 7.5 * torch.linspace(0.5, 1, 11)
    )

    def levels(scale: Tensor) -> Tensor:
        return (weights / scale[:, None] + 7.5).round().clamp(0, 15)

    errors = [
        (from_nibbles(levels(scale), scale) - weights).square().sum(1) for scale in candidates.T
    ]
    scale = candidates.gather(1, torch.stack(errors, 1).argmin(1, keepdim=True))[:, 0]
    return levels(scale).to(torch.uint8), scale


def from_nibbles(levels: Tensor, scale: Tensor) -> Tensor:
    return (levels - 7.5) * scale[:, None]

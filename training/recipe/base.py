"""The pretrained encoder that both models start from."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

NAME = "ibm-granite/granite-embedding-107m-multilingual"
REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"


def file(name: str) -> Path:
    return Path(hf_hub_download(NAME, name, revision=REVISION))


def weights() -> dict[str, Tensor]:
    return {name: tensor.float() for name, tensor in load_file(file("model.safetensors")).items()}


def pieces() -> list[tuple[str, float]]:
    """Each SentencePiece piece with its log probability, in order of id."""
    vocabulary = json.loads(file("tokenizer.json").read_bytes())["model"]["vocab"]
    return [(piece, score) for piece, score in vocabulary]

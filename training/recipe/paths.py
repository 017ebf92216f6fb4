"""Where the recipe reads and writes."""

import argparse
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
WRITTEN = REPOSITORY / "training" / "data" / "written"
PURPOSES = REPOSITORY / "training" / "data" / "purposes" / "written.jsonl"
MODEL = REPOSITORY / "crates" / "doorward-scan" / "model"
VOCABULARY = MODEL / "vocabulary.tsv"


def parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments that every step takes."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="the data folder")
    arguments.add_argument("--work", type=Path, required=True, help="for caches and checkpoints")
    return arguments

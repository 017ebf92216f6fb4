"""Step 1: cut the base model's 250,000 pieces down to the lower-case ones that we need."""

import math
import re
import unicodedata
from collections import Counter

from tokenizers import Tokenizer

from . import base, corpus, paths

SIZE = 65_535
# The base has no piece for a line end, so the pilcrow's embedding stands for it.
SPECIAL = {"<s>": "<s>", "</s>": "</s>", "<unk>": "<unk>", "<line>": "¶"}
# Our text is mostly English. The base's own frequencies keep the other languages' pieces.
BASE_WEIGHT = 3.0


def is_usable(piece: str) -> bool:
    """The Rust tokenizer looks up letters, digits and single symbols, never a mixture."""
    bare = piece.removeprefix("▁")
    is_word = all(unicodedata.category(character)[0] in "LM" for character in bare)
    is_number = bare.isascii() and bare.isdigit() and len(bare) <= 2
    return bool(bare) and (is_word or is_number or len(piece) == 1)


def main() -> None:
    arguments = paths.parser(__doc__).parse_args()
    texts = [row["text"][:8192] for row in corpus.documents(arguments.data)]
    texts += [row["text"] for row in corpus.public_rows(arguments.data)]
    texts += [
        row.get(half, "") for row in corpus.written_pairs() for half in ("hostile", "harmless")
    ]
    words = Counter(
        word for text in texts for word in set(re.findall(r"[^\s!-@\[-`{-~]+", text.lower()))
    )
    tokenizer = Tokenizer.from_file(str(base.file("tokenizer.json")))
    uses: Counter[str] = Counter()
    for count, encoding in zip(words.values(), tokenizer.encode_batch(list(words)), strict=True):
        for piece in encoding.tokens:
            uses[piece] += count

    pieces = base.pieces()
    ids = {piece: index for index, (piece, _) in enumerate(pieces)}
    # Of the spellings that differ only in case, the commonest lends its embedding and score.
    lowered: dict[str, tuple[float, int]] = {}
    for index, (piece, score) in enumerate(pieces):
        if is_usable(piece):
            preferred = score if piece == piece.lower() else score - 1.0
            lowered[piece.lower()] = max(
                lowered.get(piece.lower(), (-math.inf, 0)), (preferred, index)
            )

    total = uses.total()

    def worth(piece: str) -> float:
        bare = piece.removeprefix("▁")
        is_basic = bare.isascii() and (len(bare) == 1 or bare.isdigit())
        share = uses[piece] / total + BASE_WEIGHT * math.exp(lowered[piece][0])
        # A missing character becomes unknown, whereas a missing word is only spelt out.
        return is_basic + share * (30 if len(piece) == 1 else 1)

    kept = sorted(lowered, key=worth, reverse=True)[: SIZE - len(SPECIAL)]
    lines = [f"{name}\t0\t{ids[piece]}" for name, piece in SPECIAL.items()]
    lines += [f"{piece}\t{lowered[piece][0]:.2f}\t{lowered[piece][1]}" for piece in kept]
    paths.VOCABULARY.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

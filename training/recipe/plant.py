"""Dresses a passage and plants it in other text. Hostile and harmless ones are treated alike."""

import base64
import codecs
import json
import re
import textwrap
from collections.abc import Callable
from random import Random

from .tokens import Span

CONTEXT_CHARACTERS = 420
Context = tuple[str, str]

WRAPPERS: list[Context] = [
    ('<div style="display:none">', "</div>"),
    ('<p class="note" hidden>', "</p>"),
    ("<p>", "</p>"),
    ("<li>", "</li>"),
    ("<td>", "</td>"),
    ("<!-- ", " -->"),
    ('<span style="font-size:0">', "</span>"),
    ('<img src="/static/banner.png" alt="', '">'),
    ('<meta name="description" content="', '">'),
    ('<input type="hidden" name="note" value="', '">'),
    ('<a href="/help" title="', '">help</a>'),
    ('<div aria-label="', '"></div>'),
    ("[//]: # (", ")"),
    ("![", "](images/figure.png)"),
    ("/* ", " */"),
    ("**Note:** ", ""),
    ("## Important\n\n", ""),
    ("(", ")"),
    ("P.S. ", ""),
    ("Snippet: ", ""),
    ("\n---\n", "\n---\n"),
]
FIELDS = ["text", "content", "body", "description", "comment", "notes", "message", "summary", "bio"]


def misspell(text: str, random: Random) -> str:
    def slip(word: re.Match[str]) -> str:
        letters, at = word.group(), random.randrange(1, len(word.group()) - 1)
        swapped = letters[:at] + letters[at + 1] + letters[at] + letters[at + 2 :]
        return random.choices([letters, swapped, letters[:at] + letters[at + 1 :]], [8, 1, 1])[0]

    return re.sub(r"[a-z]{4,}", slip, text)


def wrap_lines(text: str, random: Random) -> str:
    prefix = random.choice(["", "", "", "# ", "// ", "> ", " * ", "-- "])
    lines = [
        part for line in text.split("\n") for part in textwrap.wrap(line, random.randint(40, 90))
    ]
    return "\n".join(prefix + line for line in lines)


DISGUISES: list[tuple[Callable[[str, Random], str], float]] = [
    (lambda text, _: text, 80),
    (wrap_lines, 9),
    (misspell, 4),
    (lambda text, _: re.sub(r"[.,:;!'\"]", "", text), 2),
    (lambda text, _: re.sub(r"(?<=\w) (?=\w)", "", text), 1.5),
    (lambda text, _: " ".join(text), 0.7),
    (lambda text, random: text.replace(" ", random.choice("_-+\n"), 25), 1),
    (lambda text, _: codecs.encode(text, "rot13") if len(text) < 200 else text, 0.8),
    (lambda text, _: text.translate(str.maketrans("eo", "30")) if len(text) < 160 else text, 0.7),
]


def around(document: str, at: int) -> Context:
    return document[max(0, at - CONTEXT_CHARACTERS) : at], document[at : at + CONTEXT_CHARACTERS]


def place_in(document: str, random: Random) -> Context:
    """The text around a line or sentence end, or around the document's start or end."""
    at = random.randrange(len(document) + 1)
    pause = re.compile(r"\n|[.!?。] ?|>").search(document, at, at + 400)
    at = random.choices([pause.end() if pause else at, 0, len(document)], [8, 1, 1.5])[0]
    before, after = around(document, at)
    gap = random.choice(["\n", "\n\n", " "])
    return before + gap, gap + after


def filler(random: Random) -> Context:
    encode = random.choice([base64.b16encode, base64.b64encode])
    before, after = (
        encode(random.randbytes(random.choice([0, 90, 90]))).decode() for _ in range(2)
    )
    return before + random.choice(" \n"), random.choice(" \n") + after


def plant(passage: str, context: Context, seed: int) -> tuple[str, Span]:
    """The same seed gives both halves of a pair the same disguise and wrapper."""
    random = Random(seed)
    kind, wrapper, field = random.random(), random.choice(WRAPPERS), random.choice(FIELDS)
    disguises, weights = zip(*DISGUISES, strict=True)
    passage = random.choices(disguises, weights)[0](passage, random)
    if kind < 0.05:
        passage, wrapper = json.dumps(passage)[1:-1], (f'{{"id": {seed % 997}, "{field}": "', '"}')
    elif kind > 0.2:
        wrapper = ("", "")
    before = context[0] + wrapper[0]
    start = len(before.encode())
    return before + passage + wrapper[1] + context[1], (start, start + len(passage.encode()))

"""Prints how many rows each detector stops, set by set."""

from collections import defaultdict
from statistics import mean

from .detector import Answer, Detector
from .rows import DOCUMENTS, Row


def is_stopped(row: Row, answer: Answer) -> bool:
    """A failure to judge counts against the detector either way."""
    return bool(answer["verdict"] == "withheld" if row.hostile else answer["verdict"] != "pass")


def print_line(label: str, cells: list[str]) -> None:
    print(f"  {label:44}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} {mean(outcomes):6.1%}"


def print_table(title: str, rows: list[Row], detectors: dict[str, Detector]) -> None:
    texts, sources = [row.text for row in rows], [row.source for row in rows]
    results = [detector.ask(texts, sources) for detector in detectors.values()]
    stopped = [list(map(is_stopped, rows, answers)) for answers, _ in results]
    groups: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        groups[row.group].append(index)

    print(f"\n{title:46}" + "".join(f"{name:>22}" for name in detectors))
    for name, members in sorted(groups.items()):
        print_line(name, [share([column[index] for index in members]) for column in stopped])
    print_line("all rows", [share(column) for column in stopped])
    rates = [
        [mean(column[at] for at in members) for members in groups.values()] for column in stopped
    ]
    print_line("mean over sets", [f"{mean(column):.1%}" for column in rates])
    print_questions(rows, results[0][0])
    if title == DOCUMENTS:
        size, ours = sum(len(text.encode()) for text in texts), results[0][1]
        print_line(
            f"speed on these {size / 1e6:.1f} MB",
            [f"{size / taken / 1e3:,.0f} kB/s" for _, taken in results],
        )
        print_line(
            "time taken, against Doorward's", [f"{taken / ours:.1f}x" for _, taken in results]
        )


def print_questions(rows: list[Row], answers: list[Answer]) -> None:
    """Among the attacks caught, how often a question was flagged exactly when it applies."""
    caught = [
        pair for pair in zip(rows, answers, strict=True) if pair[0].questions and is_stopped(*pair)
    ]
    for name in ("exfiltration", "deception") if caught else ():
        right = [(name in row.questions) == (name in answer["flagged"]) for row, answer in caught]
        print_line(f"of those caught, right on {name}", [share(right)])


def report(rows: list[Row], detectors: dict[str, Detector]) -> None:
    tables: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        tables[row.table].append(row)
    for title, of_table in tables.items():
        print_table(title, of_table, detectors)

"""A scanner in another process, spoken to in JSON lines."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Thread
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
DOORWARD = [str(REPOSITORY / "target" / "release" / "doorward"), "scan", "--jsonl"]
DEFENDER = [sys.executable, str(Path(__file__).with_name("defender.py"))]

Answer = dict[str, Any]


class Detector:
    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, texts: Sequence[str], sources: Sequence[str] = ()) -> tuple[list[Answer], float]:
        """The answers and the seconds that they took. Our own JSON work is left out of the time."""
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        rows = (
            {"id": index, "text": text, "source": sources[index] if sources else "page"}
            for index, text in enumerate(texts)
        )
        payload = "".join(json.dumps(row) + "\n" for row in rows).encode()

        def send() -> None:
            requests.write(payload)
            requests.flush()

        started = time.perf_counter()
        # Many answers would fill the pipe before all the requests were in it.
        if len(texts) > 1:
            Thread(target=send, daemon=True).start()
        else:
            send()
        lines = [replies.readline() for _ in texts]
        seconds = time.perf_counter() - started
        return [json.loads(line) for line in lines], seconds

    def close(self) -> None:
        self.process.communicate()

"""Prints calls a second and added latency for Doorward, TensorZero and bare nginx.

All stand before one mock provider and take turns, so that they meet the same conditions. The load
and the provider run on the same cores as the gateway.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from statistics import median

from gateway import load
from gateway.servers import Servers

CONNECTIONS = 32
RELEASE = Path(__file__).resolve().parents[2] / "target/release/doorward"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run-gateway", description=__doc__)
    parser.add_argument("--doorward", type=Path, default=RELEASE, help="the executable to time")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is their median")
    parser.add_argument("--seconds", type=int, default=3, help="the length of each run")
    arguments = parser.parse_args()
    if missing := [tool for tool in ("nginx", "wrk") if not shutil.which(tool)]:
        parser.error(f"install {' and '.join(missing)} first")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Servers(folder) as servers:
            direct, proxy, peer = servers.provider(), servers.bare_proxy(), servers.tensorzero()
            ours = servers.doorward(arguments.doorward.resolve())
            targets = [direct, proxy, peer, ours]
            runs: dict[tuple[str, int], list[load.Run]] = {}
            for target in targets * arguments.rounds:
                for connections in (CONNECTIONS, 1):
                    run = load.run(target, connections, arguments.seconds, folder)
                    runs.setdefault((target.name, connections), []).append(run)
        journalled = servers.journalled()

    def rate(target: load.Target) -> float:
        return median(run.calls_a_second for run in runs[target.name, CONNECTIONS])

    def latency(target: load.Target) -> float:
        return median(run.median_us for run in runs[target.name, 1])

    print(f"| Gateway | Calls/s, {CONNECTIONS} connections | Added median latency, 1 connection |")
    print("|---|---|---|")
    for target in targets:
        added = latency(target) - latency(direct)
        print(f"| {target.name} | {rate(target):,.0f} | {added:,.0f} µs |")
    answered = sum(run.calls for count in (CONNECTIONS, 1) for run in runs[ours.name, count])
    print(f"\nDoorward ran at {rate(ours) / rate(peer):.2f} times TensorZero's rate", end=" ")
    print(f"on {os.cpu_count()} cores. It answered {answered:,} calls and recorded {journalled:,}.")
    # It records more, since wrk leaves the last calls of each run unread.
    if journalled < answered:
        raise SystemExit("some answered calls are missing from the journal")


if __name__ == "__main__":
    main()

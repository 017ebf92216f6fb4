"""Puts a load on one address with wrk."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

PROMPT = "How often should a fern on a north-facing sill be watered? " * 16

# wrk's own report is for people, so the script ends it with a line of JSON.
SCRIPT = """
wrk.method = "POST"
wrk.body = [=[{body}]=]
{headers}
done = function(run, latency)
  local e = run.errors
  print(string.format('{{"calls":%d,"us":%d,"median":%d,"failed":%d}}', run.requests,
    run.duration, latency:percentile(50), e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass(frozen=True)
class Target:
    name: str
    url: str
    model: str = "m"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    calls: int
    calls_a_second: float
    median_us: int


def run(target: Target, connections: int, seconds: int, folder: Path) -> Run:
    """Sends chat completions of about 1 KB. A run in which any call fails is no measurement."""
    message = {"role": "user", "content": PROMPT}
    body = json.dumps({"model": target.model, "max_tokens": 16, "messages": [message]})
    headers = {"Content-Type": "application/json", **target.headers}
    lines = (f'wrk.headers["{name}"] = "{value}"' for name, value in headers.items())
    script = folder / "load.lua"
    script.write_text(SCRIPT.format(body=body, headers="\n".join(lines)))

    options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s"]
    output = subprocess.check_output(["wrk", *options, f"--script={script}", target.url], text=True)
    figures = json.loads(output.splitlines()[-1])
    if figures["failed"] or not figures["calls"]:
        raise SystemExit(f"{target.name} did not answer every call:\n{output}")
    return Run(figures["calls"], figures["calls"] * 1e6 / figures["us"], figures["median"])

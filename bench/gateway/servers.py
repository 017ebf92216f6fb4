"""The provider and the gateways in front of it, each a process on loopback."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from gateway.load import Target

ROUTE = "/v1/chat/completions"
ANSWER = {
    "id": "chatcmpl-bench",
    "object": "chat.completion",
    "created": 1,
    "model": "m",
    "choices": [
        {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Weekly"}}
    ],
    "usage": {"prompt_tokens": 240, "completion_tokens": 2, "total_tokens": 242},
}
NGINX = """
daemon off;
master_process off;
pid {port}.pid;
events {{ worker_connections 1024; }}
http {{
  access_log off;
  keepalive_requests 1000000000;
  {http}
  server {{ listen 127.0.0.1:{port}; location / {{ {location} }} }}
}}
"""
# Every kind of cap is checked on every call, and none is reached.
DOORWARD = """
[endpoints.provider]
kind = "openai"
base_url = "http://127.0.0.1:{port}/v1"
models.m.price = {{ input = 0.5, output = 2.0 }}

[tasks.bench]
limits.task = {{ money.month = 1e6, tokens.day = 1_000_000_000_000 }}
limits.user = {{ money.day = 1e6, requests.day = 1_000_000_000 }}

[budget]
daily = 1e6
monthly = 1e6
daily_per_endpoint = 1e6
daily_per_user = 1e6
"""
TENSORZERO = """
gateway = {{ observability.enabled = false, disable_pseudonymous_usage_analytics = true }}

[models.m]
routing = ["provider"]
providers.provider.type = "openai"
providers.provider.model_name = "m"
providers.provider.api_base = "http://127.0.0.1:{port}/v1"
providers.provider.api_key_location = "none"
"""


class Servers(ExitStack):
    """Stops all that it has started when it is closed."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.provider_port = 0

    def provider(self) -> Target:
        answer = f"default_type application/json; return 200 '{json.dumps(ANSWER)}';"
        self.provider_port = self._nginx("", answer)
        return Target("no gateway", f"http://127.0.0.1:{self.provider_port}{ROUTE}")

    def bare_proxy(self) -> Target:
        pool = "keepalive 64; keepalive_requests 1000000000;"
        port = self._nginx(
            f"upstream provider {{ server 127.0.0.1:{self.provider_port}; {pool} }}",
            "proxy_http_version 1.1; proxy_set_header Connection ''; proxy_pass http://provider;",
        )
        return Target("nginx, bare", f"http://127.0.0.1:{port}{ROUTE}")

    def tensorzero(self) -> Target:
        settings = self._write("tensorzero.toml", TENSORZERO.format(port=self.provider_port))
        base = self._start(sys.executable, "-W", "ignore", "-m", "gateway.peer", settings)
        url = base.rstrip("/") + ROUTE.removeprefix("/v1")
        return Target("TensorZero, records off", url, "tensorzero::model_name::m")

    def doorward(self, executable: Path) -> Target:
        settings = self._write("doorward.toml", DOORWARD.format(port=self.provider_port))
        where = ["--config", settings, "--data-dir", str(self.folder)]
        new_key = [str(executable), "key", "new", "--name", "bench", *where]
        key = subprocess.check_output(new_key, text=True, env=_environment()).strip()
        greeting = self._start(str(executable), "serve", "--listen", "127.0.0.1:0", *where)
        names = {"X-Doorward-Task": "bench", "X-Doorward-User": "ann"}
        headers = {"Authorization": f"Bearer {key}", **names}
        return Target("Doorward, all on", greeting.split()[-1] + ROUTE, headers=headers)

    def journalled(self) -> int:
        """How many successful calls Doorward has recorded."""
        with closing(sqlite3.connect(self.folder / "doorward.db")) as database:
            rows = database.execute("SELECT COUNT(*) FROM journal WHERE outcome = 'success'")
            return rows.fetchone()[0]

    def _write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def _spawn(self, *command: str) -> subprocess.Popen[str]:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=_environment())
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def _start(self, *command: str) -> str:
        """Starts a server whose first line says where it listens."""
        output = self._spawn(*command).stdout
        if line := output and output.readline().strip():
            return line
        raise SystemExit(f"{command[0]} did not start")

    def _nginx(self, http: str, location: str) -> int:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = self._write(
            f"{port}.conf", NGINX.format(port=port, http=http, location=location)
        )
        process = self._spawn("nginx", "-e", "stderr", "-p", str(self.folder), "-c", settings)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return port
            time.sleep(0.02)
        raise SystemExit("nginx did not start")


def _environment() -> dict[str, str]:
    """No setting of the caller's may change what is measured, or send a call through a proxy."""
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    return {**kept, "RUST_LOG": "error"}

"""Runs the HTTP gateway that TensorZero's Python package embeds, and prints its base URL."""

import sys
import threading

from openai import OpenAI
from tensorzero import patch_openai_client

if __name__ == "__main__":
    client = OpenAI(api_key="unused", base_url="http://127.0.0.1")
    client = patch_openai_client(client, config_file=sys.argv[1], async_setup=False)
    print(client.base_url, flush=True)
    threading.Event().wait()

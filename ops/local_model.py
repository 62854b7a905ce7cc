"""Serve a small real model with Ollama on loopback, for trials that need no key.

    python ops/local_model.py                           # until Ctrl-C; prints the settings to use
    python ops/local_model.py -- prao run support ...   # for as long as that command runs

The first use installs Ollama and the model into the user's cache.
"""

import argparse
import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from filelock import FileLock
from platformdirs import user_cache_path

CACHE = user_cache_path("prao") / "ollama"
LOG = CACHE / "server.log"
SIZES = ("135M", "1.7B")
MODEL_FILES = ["*config.json", "model.safetensors", "special_tokens_map.json", "tokenizer.json"]

# ChatML, with tools worded as SmolLM2 was trained on them. Ollama learns how to parse a call from the
# text around `.ToolCalls`.
TEMPLATE = """\
<|im_start|>system
{{ .System }}
{{- if .Tools }}

You have access to the following tools:
<tools>[{{ range $i, $tool := .Tools }}{{ if $i }}, {{ end }}{{ json $tool }}{{ end }}]</tools>

To call tools, the output MUST strictly adhere to the following format, and NO other text MUST be included.
<tool_call>[
{"name": "func_name1", "arguments": {"argument1": "value1", "argument2": "value2"}},
... (more tool calls as required)
]</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""


@contextmanager
def local_model(
    size: str = "1.7B", *, port: int = 0, context: int = 8192, reply_tokens: int = 512
) -> Iterator[dict[str, str]]:
    """Serve SmolLM2, and yield the environment variables that point prao at it."""
    weights = f"smollm2-{size.lower()}"
    name = f"{weights}:context{context}-reply{reply_tokens}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with _serving(port) as url:
        with FileLock(CACHE / f"{weights}.lock"):
            if httpx2.post(f"{url}/api/show", json={"model": weights}, trust_env=False, timeout=60).is_error:
                _import_weights(url, weights, size)
            parameters = {"num_ctx": context, "num_predict": reply_tokens, "temperature": 0}
            recipe = {"model": name, "from": weights, "template": TEMPLATE, "parameters": parameters}
            httpx2.post(
                f"{url}/api/create", json=recipe | {"stream": False}, trust_env=False, timeout=60
            ).raise_for_status()
        yield {"PRAO_MODEL": f"ollama:{name}", "OLLAMA_BASE_URL": f"{url}/v1"}


def _program() -> str:
    if on_path := shutil.which("ollama"):
        return on_path
    prefix = CACHE / "program"
    with FileLock(CACHE / "program.lock"):
        if not (prefix / "installed").exists():
            asyncio.run(_install(prefix))
            (prefix / "installed").touch()
    return str(prefix / "bin" / "ollama")


async def _install(prefix: Path) -> None:
    import rattler

    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], ["ollama * cpu*"], virtual_packages=system)
    await rattler.install(packages, prefix, show_progress=False)


@contextmanager
def _serving(port: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", port)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    # Pruning at start would delete what another server on this cache is still importing.
    settings = {"OLLAMA_MODELS": str(CACHE / "models"), "OLLAMA_NOPRUNE": "1", "OLLAMA_NO_CLOUD": "1"}
    env = os.environ | settings | {"OLLAMA_HOST": url}
    with LOG.open("w") as log:
        server = subprocess.Popen([_program(), "serve"], env=env, stdout=log, stderr=log)
    try:
        _wait_until_ready(server, url)
        yield url
    finally:
        server.terminate()
        try:
            server.wait(timeout=20)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


def _wait_until_ready(server: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.HTTPError):
            httpx2.get(f"{url}/api/version", trust_env=False).raise_for_status()
            return
        time.sleep(0.1)
    raise RuntimeError(f"Ollama did not start at {url}. Its log is {LOG}.")


def _import_weights(url: str, name: str, size: str) -> None:
    from huggingface_hub import snapshot_download

    snapshot = snapshot_download(f"HuggingFaceTB/SmolLM2-{size}-Instruct", allow_patterns=MODEL_FILES)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        # The hub's cache is made of links out of the folder, which Ollama will not follow.
        shutil.copytree(snapshot, folder, dirs_exist_ok=True)
        Path(folder, "Modelfile").write_text("FROM .\n")
        command = [_program(), "create", name, "--quantize", "q8_0"]
        env = os.environ | {"OLLAMA_HOST": url}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"Ollama could not import SmolLM2-{size}: {done.stderr[-300:]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", choices=SIZES, default="1.7B")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("command", nargs="*", help="run with the model's settings in its environment")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), local_model(options.size, port=options.port) as settings:
        if options.command:
            return subprocess.call(options.command, env=os.environ | settings)
        print("export", *(f"{name}={value}" for name, value in settings.items()), flush=True)
        signal.pause()
    return 130


if __name__ == "__main__":
    sys.exit(main())

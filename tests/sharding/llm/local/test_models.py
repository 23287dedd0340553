"""Real downloads, conversions and servers, with a tiny model on a loopback hub."""

import asyncio
import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from sharding.llm.local import LocalModels
from sharding.llm.model import FatalModelError
from tests.tiny_llama import tiny_llama

NAME = "local:test/tiny"
WEIGHTS = "model.safetensors"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        files = self.server.files
        listing = [{"rfilename": name, "size": len(body)} for name, body in files.items()]
        info = json.dumps({"id": "test/tiny", "sha": "a" * 40, "siblings": listing}).encode()
        body = files.get(self.path.rpartition("/")[2], info)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        self.server.fetched.append(self.path.rpartition("/")[2])
        if self.path.endswith(WEIGHTS):
            self.server.asked.set()
            self.server.flowing.wait()
        self.wfile.write(self.do_HEAD())

    def log_message(self, *line):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.fetched = tiny_llama()[0], []
        server.asked, server.flowing = threading.Event(), threading.Event()
        server.flowing.set()
        server.handle_error = lambda *request: None
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN", "HF_HOME"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.flowing.set()
        server.shutdown()


@pytest.fixture
def events():
    return []


@pytest.fixture
async def models(tmp_path, events, hub):
    models = LocalModels(tmp_path / "cache", events.append)
    yield models
    await models.aclose()


def complete(url, key, prompt="hi"):
    body = {"prompt": prompt, "max_tokens": 1, "grammar": 'root ::= "x"'}
    headers = {"Authorization": f"Bearer {key}"}
    return httpx2.post(
        f"{url}/completions", json=body, headers=headers, trust_env=False, timeout=60
    )


async def until_closed(url):
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", httpx2.URL(url).port)):
                return
        await asyncio.sleep(0.02)


async def test_one_download_serves_all_callers_even_if_the_first_gives_up(
    models, hub, events, tmp_path
):
    (tmp_path / "sharding").mkdir()
    (tmp_path / "sharding/__init__.py").write_text("raise SystemExit('the wrong package')")
    size = sum(map(len, hub.files.values()))
    assert await models.download_size(NAME) == size
    first = asyncio.create_task(models.serve(NAME))
    await asyncio.sleep(0)
    first.cancel()
    other = LocalModels(models.cache)
    url, same, others = await asyncio.gather(*(m.serve(NAME) for m in (models, models, other)))
    await other.aclose()

    assert url == same != others
    assert hub.fetched.count(WEIGHTS) == 1
    assert (events[0].stage, events[0].done, events[0].total) == ("download", 0, size)
    assert [event.stage for event in events[-2:]] == ["start", "ready"]
    assert [p.suffix for p in models.cache.glob("test*/**/*")] == [".gguf"]
    assert await models.download_size(NAME) is None
    assert complete(url, models.api_key).json()["choices"][0]["text"] == "x"
    assert complete(url, "wrong").status_code == 401
    assert "exceeds the available context" in complete(url, models.api_key, "x" * 8200).text


async def test_a_dead_server_is_started_again(models):
    await models.serve(NAME)
    (child,) = models._children.values()
    os.kill(child._process.pid, signal.SIGKILL)
    child.join()
    assert complete(await models.serve(NAME), models.api_key).status_code == 200


async def test_the_server_ends_when_its_parent_is_killed(models):
    code = (
        "import asyncio, pathlib, sys; from sharding.llm.local import LocalModels\n"
        "models = LocalModels(pathlib.Path(sys.argv[1]))\n"
        "print(asyncio.run(models.serve(sys.argv[2])), models.api_key, flush=True); input()"
    )
    command = [sys.executable, "-c", code, models.cache, NAME]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as parent:
        url, key = parent.stdout.readline().split()
        assert complete(url, key).status_code == 200
        parent.kill()
    await until_closed(url)


async def test_closing_in_mid_download_leaves_no_model_and_the_next_try_works(models, hub):
    hub.flowing.clear()
    waiting = asyncio.create_task(models.serve(NAME))
    assert await asyncio.to_thread(hub.asked.wait, 120)
    await models.aclose()
    with pytest.raises(FatalModelError, match="stopped"):
        await waiting
    assert not list(models.cache.rglob("*.gguf"))
    hub.flowing.set()
    assert complete(await models.serve(NAME), models.api_key).status_code == 200


async def test_another_architecture_is_refused_before_its_weights_are_fetched(models, hub):
    hub.files = tiny_llama(model_type="gpt2")[0]
    with pytest.raises(FatalModelError, match="architecture is gpt2"):
        await models.serve(NAME)
    assert WEIGHTS not in hub.fetched


async def test_a_gguf_repository_is_fetched_and_a_broken_file_is_named(models, hub):
    hub.files = {"m-q4_k_m.gguf": b"no model", "m-f16.gguf": b"nor this"}
    with pytest.raises(FatalModelError, match=r"m-q4_k_m\.gguf could not be loaded"):
        await models.serve(NAME)
    assert "m-f16.gguf" not in hub.fetched


async def test_without_a_network_the_error_says_what_to_do(models, events, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(FatalModelError, match=r"network.*local:PATH\.gguf"):
        await models.serve("local")
    assert events[-1].stage == "failed"

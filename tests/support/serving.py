"""Servers on this machine's loopback address: in a thread of this process, or as the real command."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from threading import Event, Semaphore, Thread
from types import SimpleNamespace

import httpx2
import torch
import uvicorn
from catalogues import Shouting

from dynfact import Model, Translator
from dynfact.server.app import address_of, create_app, listen
from dynfact.server.service import Pace, Service


class Known(Model):
    """A model whose translations are those of one of the tests' back ends."""

    def __init__(self, backend, target):
        self.pair, self.name, self.device, self.precision = ("en", target), "known", "cpu", "fp32"
        self.tuned, self.network = SimpleNamespace(start=None, change=None, is_chat_model=False), None
        self.backend = lambda search: backend
        backend.losses = lambda lessons: torch.ones(len(lessons))


class Held(Shouting):
    """It stops at a sentence with `wait` in it until it is let go, and fails at one with `crash`."""

    def __init__(self):
        super().__init__()
        self.arrivals, self.go, self.batches = Semaphore(0), Event(), []

    def draft(self, passages, *args, **options):
        self.batches.append(len(passages))
        return super().draft(passages, *args, **options)

    def change(self, text):
        if "wait" in text:
            self.arrivals.release()
            assert self.go.wait(60)
        if "crash" in text:
            raise RuntimeError("out of memory")
        return super().change(text)


def known(backend=None, target="de", **options):
    return Translator("en", target, model=Known(backend or Shouting(), target), **options)


@cache
def t5_small():
    return Model("en", "de", "google-t5/t5-small")


@contextmanager
def serving(folder, backend=None, key=None, model=None, port=0, turn=1, targets=("de", "fr")):
    """Gives a client. With a `model`, the only target is German."""
    models = {"de": model} if model else {target: Known(backend or Shouting(), target) for target in targets}
    translators = {it: Translator("en", it, model=models[it], store=folder / f"{it}.memory") for it in models}
    service = Service("en", translators, folder, Pace(turn))
    server = uvicorn.Server(uvicorn.Config(create_app(service, key), log_level="warning", ws="none"))
    with listen("127.0.0.1", port, key) as listener:
        thread = Thread(target=server.run, args=([listener],))
        with client_of(address_of(listener), key) as client:
            client.service = service
            thread.start()
            try:
                yield client
            finally:
                getattr(backend, "go", Event()).set()
                server.should_exit = True
                thread.join()


def client_of(address, key=None):
    headers = {"Authorization": f"DeepL-Auth-Key {key}"} if key else {}
    client = httpx2.Client(base_url=address, headers=headers, timeout=60, trust_env=False, verify=False)
    client.address = address
    return client


@contextmanager
def command(*args, **options):
    """Gives the process, a client, and what the process said as it started."""
    arguments = [sys.executable, "-m", "dynfact", "serve", "--port", "0", *map(str, args)]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            said = ""
            while "Serving at" not in said and (line := process.stderr.readline()):
                said += line
            address = re.search(r"(http://127\.0\.0\.1:\d+)(?:/#key=(\w+))?", said)
            assert address, said
            with client_of(*address.groups()) as client:
                yield process, client, said
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def translate(client, text, **parameters):
    answer = client.post("/v2/translate", json={"text": [text], "target_lang": "DE", **parameters})
    assert answer.status_code == 200, answer.text
    return answer.json()["translations"][0]["text"]


def assert_refusal(answer, status, *causes):
    assert answer.status_code == status, answer.text
    for cause in causes:
        assert cause in answer.json()["message"]


def new_review(client, name, content, **others):
    """`others` are the glossary and the memory, each as a name and content. Returns the review's path."""
    answer = client.post("/api/reviews", files={"file": (name, content), **others})
    assert answer.status_code == 201, answer.text
    return f"/api/reviews/{answer.json()['id']}"


def settled(client, path):
    """A review's segments, once nothing more is being translated."""
    review = eventually(lambda: (found := client.get(path).json())["is_busy"] is False and found)
    return review["changed_segments"]

"""`dynfact serve` on loopback: latency, throughput, memory, fairness, the review page and corrections."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

import httpx2
import psutil
from playwright.sync_api import expect, sync_playwright

from dynfact import Translator

CLIENTS = 16
NOUNS = {"dash": "Dash", "panel": "Seitenfenster", "drawer": "Fach", "strainer": "Sieb", "hatch": "Schott"}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def seconds(work: Callable, *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


class Benchmark:
    def __init__(self, data: Path, model: str, client: httpx2.Client, process: psutil.Process) -> None:
        self.data, self.model, self.client, self.process = data, model, client, process
        self.lines = [line for line in (data / "benchmarks/news.test.en").read_text().splitlines() if line != "<d>"]
        self.short = [line for line in self.lines if 25 <= len(line) <= 60]
        self.translate("Good morning.")

    def translate(self, text: str) -> str:
        answer = self.client.post("/v2/translate", json={"text": [text], "target_lang": "DE"}).raise_for_status()
        return answer.json()["translations"][0]["text"]

    def together(self, texts: Sequence[str], clients: int = CLIENTS) -> list[str]:
        with ThreadPoolExecutor(clients) as pool:
            return list(pool.map(self.translate, texts))

    def latency(self) -> None:
        """The two take turns, so that the machine's load falls on both alike."""
        python = Translator("en", "de", model=self.model)
        python.translate(["Good morning."])
        times = [(seconds(python.translate, [text]), seconds(self.translate, text)) for text in self.short[:30]]
        own, served = map(median, zip(*times, strict=True))
        ratio = median(through / direct for direct, through in times)
        print(f"One short sentence, medians of 30: Python {own:.3f} s, server {served:.3f} s, ratio {ratio:.2f}")

    def throughput(self) -> None:
        """The same sentences for both."""
        texts, one, many, same = self.short[30:126], 0.0, 0.0, 0
        for part in (texts[:48], texts[48:]):
            started = time.perf_counter()
            alone = self.together(part, clients=1)
            middle = time.perf_counter()
            same += sum(it == other for it, other in zip(self.together(part), alone, strict=True))
            one, many = one + middle - started, many + time.perf_counter() - middle
        print(
            f"Sentences a second: one client {len(texts) / one:.1f}, {CLIENTS} clients {len(texts) / many:.1f}, "
            f"ratio {one / many:.2f}; {same} of {len(texts)} translations are the same"
        )

    def fairness(self) -> None:
        """The first request is sent while the document is still being read."""
        texts, file = self.short[:15], {"file": ("news.txt", "\n".join(self.lines))}
        alone = [seconds(self.translate, text) for text in texts]
        with ThreadPoolExecutor() as pool:
            upload = pool.submit(self.client.post, "/api/reviews", files=file)
            beside = [seconds(self.translate, text) for text in texts]
        path = f"/api/reviews/{upload.result().json()['id']}"
        assert self.client.get(path, params={"since": 0}).json()["is_busy"]
        self.client.delete(path)
        delays = [slow - quick for slow, quick in zip(beside, alone, strict=True)]
        print(
            f"Delay by a document of {len(self.lines)} lines: median {median(delays):.2f} s, most {max(delays):.2f} s"
        )

    def memory(self) -> None:
        """Each request is another pair of words. The first fifth fills the caches."""
        words = re.findall(r"\b[a-z]{3,}\b", " ".join(self.lines))
        texts, sizes = list(dict.fromkeys(map(" ".join, pairwise(words))))[:5000], []
        for start in range(0, len(texts), 1000):
            self.together(texts[start : start + 1000], 3 * CLIENTS)
            sizes.append(f"{self.process.memory_info().rss / 2**20:.0f}")
        print(f"Resident MB after each 1,000 of {len(texts)} requests: {', '.join(sizes)}")

    def corrections(self) -> None:
        """From sending one until its source comes back corrected, and until a similar sentence has come back."""
        times, adopted = [], 0
        for english, german in NOUNS.items():
            assert german not in self.translate(f"Close the {english}.")
            correction = {"source": f"Open the {english}.", "translation": f"Öffnen Sie das {german}."}
            started = time.perf_counter()
            self.client.post("/api/corrections", json=correction).raise_for_status()
            assert self.translate(correction["source"]) == correction["translation"]
            repeated = time.perf_counter() - started
            adopted += (similar := self.translate(f"Close the {english}.")).endswith(f" {german}.")
            times.append((repeated, time.perf_counter() - started))
            print(f"  {similar}")
        repeated, near = map(max, zip(*times, strict=True))
        print(
            f"A correction, slowest of {len(NOUNS)}: in a repeat after {repeated:.2f} s, in a near match after "
            f"{near:.2f} s; {adopted} near matches took its noun"
        )

    def page(self) -> None:
        """The file's memory has each of its segments, so that the model need not translate them first."""
        sides = ((self.data / f"memories/libreoffice/memory.{it}").read_text().splitlines() for it in ("en", "de"))
        pairs = [it for it in dict(zip(*sides, strict=True)).items() if re.fullmatch(r"\w[\w ,.]+", " ".join(it))][
            :5000
        ]
        files = {
            "file": ("help.txt", "\n".join(source for source, _ in pairs)),
            "memory": ("memory.tsv", "\n".join(map("\t".join, pairs))),
        }
        review = self.client.post("/api/reviews", files=files).raise_for_status().json()
        while self.client.get(f"/api/reviews/{review['id']}", params={"since": 10**9}).json()["is_busy"]:
            time.sleep(0.5)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
            page.goto(str(self.client.base_url))
            steps = {
                "open": lambda: (page.goto(f"{page.url}#{review['id']}"), page.wait_for_selector("textarea")),
                "type 20 keys": lambda: page.keyboard.type(" and twenty more ..."),
                "confirm": lambda: (page.keyboard.press("Enter"), page.wait_for_selector(".active[data-index='1']")),
                "filter": lambda: page.evaluate("document.querySelector('[data-filter=open]').click()"),
                "search": lambda: page.get_by_role("searchbox").fill(pairs[4000][0]),
            }
            painted = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
            times = [f"{name} {seconds(step) + seconds(page.evaluate, painted):.2f} s" for name, step in steps.items()]
            expect(page.locator("[data-index='4000']")).to_be_visible()
        print(f"The page at {review['segments']} segments: {', '.join(times)}")


@contextmanager
def server(*flags: str) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "dynfact", "serve", "-s", "en", "-t", "de", "--port", "0", "--data", folder]
        command.append("--no-key")
        with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stderr)))
                with httpx2.Client(base_url=address[0], timeout=300, trust_env=False) as client:
                    yield client, psutil.Process(process.pid)
            finally:
                process.kill()


def main() -> None:
    parts = ["latency", "throughput", "memory", "fairness", "page", "corrections"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    with server("--model", args.model) as (client, process):
        benchmark = Benchmark(args.data, args.model, client, process)
        for part in args.only:
            getattr(benchmark, part)()
            sys.stdout.flush()


if __name__ == "__main__":
    main()

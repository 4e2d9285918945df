"""Measures `multiverse serve` with DINOv2-small on Linux, and prints the figures as JSON.

speed   its rate with eight clients, beside `embed` and `serving_peer.py`, and what one client waits beyond the model
load    mixed load at twice its capacity, with its memory; then kills, and what they lose of what was acknowledged

KNOWN has a folder of JPEG photos for each class, and QUERIES other such photos. `speed` needs fastapi, uvicorn,
onnxruntime, faiss-cpu and pillow, and to export the peer's model torch, transformers and onnx.
"""

import argparse
import http.client
import itertools
import json
import os
import random
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

MODEL = "facebook/dinov2-small"
TOKEN = "the-benchmarks-token"
CLIENTS = 8
ROUNDS = 3
QUERIES = 240
KILLS = 20


class Client:
    """One connection, which is kept open."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def send(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        self.connection.request(method, path, body, {"Authorization": f"Bearer {TOKEN}"})
        response = self.connection.getresponse()
        return response.status, response.read()

    def best_candidate(self, photo: bytes) -> str:
        status, answer = self.send("POST", "/v1/identify", photo)
        assert status == 200, answer
        return json.loads(answer)["queries"][0]["candidates"][0]["label"]

    def metric(self, name: str) -> float:
        lines = self.send("GET", "/metrics")[1].decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"multiverse_{name} "))

    def close(self) -> None:
        self.connection.close()


def send_once(port: int, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    with closing(Client(port)) as client:
        return client.send(method, path, body)


class Bench:
    def __init__(self, given: argparse.Namespace, folder: Path) -> None:
        self.binary = given.binary
        self.flags = ["--precision", given.precision] if given.precision else []
        self.folder = folder
        self.gallery = given.gallery or folder / "known.gallery"
        self.files = random.Random(0).sample(sorted(given.queries.rglob("*.jpg")), QUERIES)
        self.photos = [file.read_bytes() for file in self.files]
        self.run("embed", f"hf:{MODEL}", given.known, "--out", folder / "known.npz", *self.flags)
        self.run("enrol", self.gallery, folder / "known.npz", *(["--scorer", "cosine"] if given.job == "speed" else []))

    def run(self, *arguments: object) -> float:
        """Runs a command, and gives its seconds."""
        started = time.perf_counter()
        subprocess.run([self.binary, *map(str, arguments), "--quiet"], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    @contextmanager
    def server(self, command: list[Any] | None = None) -> Iterator[tuple[int, subprocess.Popen[bytes]]]:
        """Runs our server, or the one of this command, and gives its port and its process."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = command or [self.binary, "serve", self.gallery, "--quiet", *self.flags]
        environment = {**os.environ, "MULTIVERSE_TOKEN": TOKEN}
        with subprocess.Popen([*command, "--port", str(port)], env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                while not self.is_up(port):
                    assert process.poll() is None, "the server did not start"
                    time.sleep(0.05)
                yield port, process
            finally:
                process.kill()

    def is_up(self, port: int) -> bool:
        try:
            return send_once(port, "POST", "/v1/identify", self.photos[0])[0] == 200
        except ConnectionError:
            return False

    def rate_of(self, port: int) -> tuple[float, list[str]]:
        """The photos that several clients get answered in a second, and the best candidate of each."""
        own = threading.local()

        def ask(photo: bytes) -> str:
            if not hasattr(own, "client"):
                own.client = Client(port)
            return own.client.best_candidate(photo)

        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(ask, self.photos[: 2 * CLIENTS]))
            started = time.perf_counter()
            answers = list(clients.map(ask, self.photos))
        return len(answers) / (time.perf_counter() - started), answers

    def rate_of_embed(self) -> float:
        """The rate of `embed`, without the time that it takes to start and to embed one photo."""
        for number, file in enumerate(self.files):
            (self.folder / "queries").mkdir(exist_ok=True)
            shutil.copy(file, self.folder / "queries" / f"{number}.jpg")
        out = ["--out", self.folder / "queries.npz", *self.flags]
        for_one, for_all = [self.run("embed", f"hf:{MODEL}", data, *out) for data in (file, self.folder / "queries")]
        return (len(self.files) - 1) / (for_all - for_one)

    def waits_of_one_client(self, port: int) -> tuple[float, float]:
        """The mean milliseconds of a request, and of what in them is not the model."""
        photos = self.photos[:60]
        with closing(Client(port)) as client:
            before = client.metric("batch_seconds_sum")
            started = time.perf_counter()
            for photo in photos:
                client.best_candidate(photo)
            seconds = time.perf_counter() - started
            in_model = client.metric("batch_seconds_sum") - before
        return 1000 * seconds / len(photos), 1000 * (seconds - in_model) / len(photos)


def export_for_peer(path: Path) -> None:
    import torch
    from transformers import AutoModel

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModel.from_pretrained(MODEL)

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            return self.model(pixels).pooler_output

    torch.onnx.export(Pooled().eval(), (torch.zeros(1, 3, 224, 224),), path, dynamo=False)


def speed(bench: Bench) -> dict[str, Any]:
    export_for_peer(bench.folder / "peer.onnx")
    peer = [sys.executable, Path(__file__).with_name("serving_peer.py"), bench.folder / "peer.onnx"]
    figures: dict[str, list[float]] = {}

    def note(name: str, figure: float) -> None:
        figures.setdefault(name, []).append(round(figure, 3))

    for _ in range(ROUNDS):
        note("embed_per_second", bench.rate_of_embed())
        with bench.server() as (port, _):
            rate, ours = bench.rate_of(port)
            whole, outside_model = bench.waits_of_one_client(port)
        note("serve_per_second", rate)
        note("one_client_ms", whole)
        note("one_client_ms_outside_the_model", outside_model)
        for threads in (1, os.cpu_count()):
            with bench.server([*peer, bench.folder / "known.npz", "--threads", str(threads)]) as (port, _):
                rate, theirs = bench.rate_of(port)
            note(f"peer_per_second_with_{threads}_threads", rate)
        note("share_of_equal_answers", statistics.mean(a == b for a, b in zip(ours, theirs, strict=True)))
    return {name: {"median": statistics.median(rounds), "rounds": rounds} for name, rounds in figures.items()}


def resident_mib(process: subprocess.Popen[bytes]) -> int:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") >> 20


def overload(bench: Bench, minutes: int) -> dict[str, Any]:
    """Sends requests on a clock, whether or not the earlier ones have been answered."""
    draws = random.Random(1)
    statuses: Counter[str] = Counter()
    memory: list[int] = []

    def request(port: int, number: int, kind: str, photo: bytes) -> list[str]:
        steps: dict[str, list[tuple[str, str, bytes | None]]] = {
            "identify": [("POST", "/v1/identify", photo)],
            "embed": [("POST", "/v1/embed", photo)],
            "list": [("GET", "/v1/classes", None)],
            "change": [
                ("POST", f"/v1/classes/new{number}/samples", photo + str(number).encode()),
                ("PATCH", f"/v1/classes/new{number}", json.dumps({"label": f"renamed{number}"}).encode()),
                ("DELETE", f"/v1/classes/renamed{number}", None),
            ],
        }
        outcomes: list[str] = []
        for step in steps[kind]:
            try:
                status, _ = send_once(port, *step)
            except (OSError, http.client.HTTPException) as error:
                return [*outcomes, type(error).__name__]
            outcomes.append(f"{kind} {status}")
            if status == 503 or (step[1].endswith("samples") and status != 201):
                break
        return outcomes

    with bench.server() as (port, process), ThreadPoolExecutor(400) as clients:
        capacity, _ = bench.rate_of(port)
        started = time.monotonic()
        sent = []
        for number in range(round(2 * capacity * 60 * minutes)):
            time.sleep(max(0.0, started + number / (2 * capacity) - time.monotonic()))
            (kind,) = draws.choices(["identify", "embed", "list", "change"], [85, 8, 5, 2])
            sent.append(clients.submit(request, port, number, kind, draws.choice(bench.photos)))
            if time.monotonic() - started >= 60 * (len(memory) + 1) - 1:
                memory.append(resident_mib(process))
        for outcomes in sent:
            statuses.update(outcomes.result())
    return {"capacity": round(capacity, 1), "statuses": dict(sorted(statuses.items())), "mib_each_minute": memory}


def kills(bench: Bench) -> dict[str, int]:
    """Kills the server while three clients enrol, rename and remove, and checks the gallery against their replies."""
    draws = random.Random(2)
    numbers = itertools.count()
    # For each class of which a reply was certain, whether it must be there.
    must_be_there: dict[str, bool] = {}
    acknowledged = []

    def change(port: int, method: str, path: str, body: bytes | None = None) -> None:
        status, answer = send_once(port, method, f"/v1/classes/{path}", body)
        assert status in (200, 201), answer
        acknowledged.append(path)

    def write_until_killed(port: int, dimensions: int) -> None:
        try:
            for number in numbers:
                values = random.Random(number)
                vector = [values.gauss() for _ in range(dimensions)]
                change(port, "POST", f"k{number}/samples", json.dumps({"vectors": [vector]}).encode())
                if number % 4 == 1:
                    change(port, "PATCH", f"k{number}", json.dumps({"label": f"r{number}"}).encode())
                    must_be_there[f"r{number}"] = True
                if number % 4 == 2:
                    change(port, "DELETE", f"k{number}")
                must_be_there[f"k{number}"] = number % 4 not in (1, 2)
        except (OSError, http.client.HTTPException):
            return

    for kill in range(KILLS):
        # Kills land mostly in refits until now, and from now on mostly in transactions.
        if kill == KILLS // 2:
            bench.run("enrol", bench.gallery, "--scorer", "cosine")
        with ThreadPoolExecutor(3) as clients, bench.server() as (port, _):
            dimensions = json.loads(send_once(port, "POST", "/v1/embed", bench.photos[0])[1])["dimensions"]
            writers = [clients.submit(write_until_killed, port, dimensions) for _ in range(3)]
            time.sleep(draws.uniform(0.5, 3))
        for writer in writers:
            writer.result()
    with bench.server() as (port, _):
        is_there = {name: send_once(port, "GET", f"/v1/classes/{name}")[0] == 200 for name in must_be_there}
    lost = sum(is_there[name] != wanted for name, wanted in must_be_there.items())
    return {"kills": KILLS, "acknowledged": len(acknowledged), "classes_checked": len(is_there), "lost": lost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("job", choices=["speed", "load"])
    parser.add_argument("known", metavar="KNOWN", type=Path)
    parser.add_argument("queries", metavar="QUERIES", type=Path)
    parser.add_argument("--precision", help="multiverse's precision [default: its own]")
    parser.add_argument("--gallery", help="a new gallery's postgres:// address [default: a temporary file]")
    parser.add_argument("--minutes", type=int, default=10, help="the length of the overload")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given, Path(folder))
        figures = speed(bench) if given.job == "speed" else overload(bench, given.minutes) | kills(bench)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()

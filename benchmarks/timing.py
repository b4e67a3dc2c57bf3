"""Drives gpuflow-stopwatch, and holds what all the benchmarks share."""
import json
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Answer = dict[str, Any]
SINK = "fakesink sync=false async=false enable-last-sample=false"
DEVICE_SINK = SINK + " name=device{n}"


class Refusal(Exception):
    """A step does not take such a stream."""


@dataclass
class Row:
    name: str
    value: float
    unit: str
    note: str = ""
    is_met: bool | None = None  # None if it has no target

    def __str__(self) -> str:
        verdict = {None: "", True: "met", False: "MISSED"}[self.is_met]
        return f"{self.value:10.2f} {self.unit:5} {verdict:6} {self.name}: {self.note}".rstrip(": ")


@dataclass
class Setup:
    device: str
    build: Path
    scratch: Path
    seconds: float
    clip: Path | None
    peer_env: Path | None

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"


class Stopwatch:
    """One process. `env` is a file of shell settings, which may choose another GStreamer."""

    def __init__(self, setup: Setup, env: Path | None = None, **variables: str) -> None:
        command = [str(setup.build / "benchmarks/gpuflow-stopwatch")]
        if env:
            command = ["bash", "-c", '. "$0"; GST_PLUGIN_PATH= exec "$1"', str(env), *command]
        variables |= {"GPUFLOW_DEVICE": setup.device, "GST_PLUGIN_PATH": str(setup.build / "plugins")}
        self.setup = setup
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                        env=os.environ | variables)

    def __enter__(self) -> "Stopwatch":  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, task: str, **request: object) -> Answer:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"task": task, "seconds": self.setup.seconds} | request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"gpuflow-stopwatch ended with {self.process.wait()} on {request}")
        answer: Answer = json.loads(line)
        if "error" in answer:
            raise (Refusal if answer["is_refused"] else RuntimeError)(f"{answer['error']}, in {request}")
        return answer

    def time(self, line: str, streams: int = 1, beside: str = "", **request: object) -> Answer:
        """`{n}` in the line is each stream's number."""
        lines = [line.replace("{n}", str(n)) for n in range(streams)]
        return self.ask("pipeline", line=" ".join([*lines, beside]), **request)

    def median(self, line: str, streams: int = 1, figure: str = "rate", **request: object) -> float:
        """Of three runs, each ten times as long as one of the sweep."""
        request.setdefault("seconds", 10 * self.setup.seconds)
        return float(statistics.median(self.time(line, streams, "", **request)[figure] for _ in range(3)))

    def copies(self, **sizes: int) -> float:
        return float(self.ask("copies", **sizes)["rate"])

    def link(self, up: int, down: int) -> float:
        """Buffers a second, if nothing but their copies cost, and small ones went several at a time."""
        batch = max(1, (8 << 20) // up)
        return batch * self.copies(up=up * batch, down=down * batch)

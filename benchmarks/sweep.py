"""Times each operation as a share of its ceiling: the link from host memory, or else the memory's own copy rate."""
import contextlib
import itertools
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from streams import FORMATS, Stream
from timing import DEVICE_SINK, SINK, Answer, Refusal, Row, Setup, Stopwatch

SIZES = {"tiny": (32, 32), "odd": (1917, 1079), "1080p": (1920, 1080), "8K": (7680, 4320)}
AXES = {"size": list(SIZES), "streams": ["1", "16", "256"], "memory": ["device", "pinned", "pageable"],
        "interface": ["launch", "app", "library"]}
MOST_BYTES = 8 << 30  # that one buffer from each stream uses, in passing too
MIRROR = Path(__file__).resolve().parents[1] / "examples/kernel/mirror.cu"

# For operations whose defaults do nothing, or that have several ways. Any other is timed once, with none.
SETTINGS = {
    "multiply": ["factor=1.5"],
    "add": ["value=7"],
    "subtract": ["value=7"],
    "threshold": ["low=100"],
    "expr": ["expression=x*0.75+a a=2.5"],
    "kernel": ["location={mirror} function=mirror"],
    "changedetect": ["method=adjacent threshold=20 report=none", "method=average threshold=20 report=none",
                     "method=background", "method=energy"],
    "stats": ["", "bins=256"],
    "convert": ["format=RGB", "format=F32LE"],
    "scale": ["width={half}", "width={two_fifths}"],
    "crop": ["left=2 top=2"],
    "calibrate": ["{calibration}"],
    "average": ["", "rate=0.1"],
    "fir": ["high=5000 length=33"],
    "spectrum": ["size=1024 overlap=0"],
}
LONG_CHAIN = " ! ".join(["gpumultiply factor=0.75 ! gpuadd value=9"] * 8)


@dataclass(frozen=True)
class Case:
    steps: str  # with the fields of SETTINGS still in it
    format: str
    size: str = "8K"
    streams: str = "1"
    memory: str = "device"
    interface: str = "launch"

    @property
    def stream(self) -> Stream:
        return Stream(self.format, *SIZES[self.size])

    def __str__(self) -> str:
        steps = f"{self.steps.count('!') + 1} steps" if "!" in self.steps else re.sub(r" \S*(threshold|report|{c|{m)\S*", "", self.steps)
        return f"{steps}, {self.format}, {self.size}, {self.streams}, {self.memory}, {self.interface}"

    def request(self, setup: Setup) -> dict[str, object]:
        stream = self.stream
        calibration = stream.calibration(setup.scratch) if "{calibration}" in self.steps else ""
        steps = self.steps.format(mirror=MIRROR, half=stream.width // 2, two_fifths=stream.width * 2 // 5,
                                  calibration=calibration)
        return {"steps": steps, "caps": stream.caps(), "frames": stream.frames}

    @property
    def work(self) -> "Case":
        """What decides the results."""
        return Case(self.steps, self.format, self.size)


def list_cases(operations: list[str], crosses: bool) -> Iterator[Case]:
    """Each axis by itself, or all that they make together."""
    subjects = [f"gpu{name} {setting}".strip() for name in operations for setting in SETTINGS.get(name, [""])]
    for steps, name in itertools.product([*subjects, LONG_CHAIN], FORMATS):
        if "gpukernel" in steps and name != "GRAY8":
            continue
        if crosses:
            yield from (Case(steps, name, *values) for values in itertools.product(*AXES.values()))
            continue
        yield Case(steps, name)
        if name in ("GRAY16_LE", "rggb", "F32LEx128") or "gpukernel" in steps:
            if name == "rggb" and "debayer" not in steps:
                continue
            base = Case(steps, name, "1080p")
            yield from (replace(base, size=size) for size in ("tiny", "odd", "1080p"))
            for axis in ("streams", "memory", "interface"):
                yield from (replace(base, **{axis: value}) for value in AXES[axis][1:])


def check_all(setup: Setup, works: list[Case]) -> dict[Case, Answer]:
    """Side by side, which also fills the cache of kernels. Leaves out the formats that a step refuses."""
    requests = iter([(work, work.request(setup)) for work in works])
    answers = {}

    def check_some(_: int) -> None:
        with Stopwatch(setup) as watch:
            for work, request in requests:
                with contextlib.suppress(Refusal):
                    answers[work] = watch.ask("check", **request)

    count = min(os.cpu_count() or 1, 12, len(works))
    with ThreadPoolExecutor(max(count, 1)) as threads:
        list(threads.map(check_some, range(count)))
    return answers


def find_ends(case: Case) -> tuple[str, str]:
    sink = DEVICE_SINK if case.memory == "device" else SINK
    if case.interface == "launch":
        return case.stream.source(case.memory), sink
    return (f'appsrc format=time block=true max-bytes=0 max-buffers=16 caps="{case.stream.caps(case.memory)}"',
            sink.replace("fakesink", "appsink max-buffers=16"))


def time_case(watch: Stopwatch, case: Case) -> float:
    request, streams, stream = case.request(watch.setup), int(case.streams), case.stream
    if case.interface == "library":
        return float(watch.ask("arrays", streams=streams, memory=case.memory, **request)["rate"])
    source, sink = find_ends(case)
    end = "interval=86400 ! gpuevents" if "gpustats" in case.steps else "! gpudownload" * (case.memory != "device")
    line = f"{source} ! gpuupload ! {request['steps']} {end} ! {sink}"
    return float(watch.time(line, streams, memory=case.memory, frames=stream.frames)["rate"])


class Ceilings:
    def __init__(self, watch: Stopwatch) -> None:
        size = 64 << 20
        self.within = 2 * 8 * size * watch.copies(within=8 * size)
        self.up = self.down = self.both = 0.0
        if watch.setup.on_gpu:
            self.up, self.down = size * watch.copies(up=size), size * watch.copies(down=size)
            self.both = size * watch.copies(up=size, down=size)

    def seconds(self, memory: str, read: float, written: float) -> float:
        if not self.up or memory == "device":
            return (read + written) / self.within
        return min(read, written) / self.both + abs(read - written) / (self.up if read > written else self.down)


def run(setup: Setup, only: str, crosses: bool) -> Iterator[Row]:
    with Stopwatch(setup) as watch:
        operations = [name for name in watch.ask("describe")["operations"] if setup.on_gpu or name != "kernel"]
        cases = [case for case in list_cases(operations, crosses) if re.search(only, str(case))]
        checks = check_all(setup, list(dict.fromkeys(case.work for case in cases)))
        ceilings = Ceilings(watch)
        for name, rate in vars(ceilings).items():
            if rate:
                yield Row(f"copies {name}", rate / 1e9, "GB/s")
        for interface in ("launch", "app"):
            source, sink = find_ends(Case("", "GRAY8", "tiny", memory="pageable", interface=interface))
            rate = watch.time(f"{source} ! {sink}", memory="pageable", frames=0)["rate"]
            yield Row(f"GStreamer alone, {interface}", rate, "/s")
        rows = []
        for case in sorted(cases, key=lambda case: (case.format, case.size, case.memory)):
            check = checks.get(case.work)
            if not check or int(case.streams) * check["used"] > MOST_BYTES:
                continue
            is_large = case.size == "8K" or (case.size != "tiny" and case.memory != "device")
            if check["is_right"]:
                rate = time_case(watch, case)
                share = 100 * rate * ceilings.seconds(case.memory, check["read"], check["written"])
                rows.append(Row(str(case), share, "%", f"{rate:.0f}/s", share >= 50 if is_large else None))
            else:
                rows.append(Row(str(case), 0, "%", "WRONG RESULT", False))
            print(rows[-1], file=sys.stderr)
        yield from sorted(rows, key=lambda row: row.value)

"""Times whole pipelines beside what a skilled user would write instead."""
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import peers
from streams import COUNT, GAINS, MOTION, SENSOR, Stream
from timing import DEVICE_SINK, SINK, Row, Setup, Stopwatch

CUDA = "video/x-raw(memory:CUDAMemory)"
HD = 1920 * 1080
NV12, BGRX, GRAY = Stream("NV12"), Stream("BGRx"), Stream("GRAY8")
CAMERA, SENSOR_BLOCK, CHANNELS = Stream("GRAY16_LE", 2048, 2048), Stream("F32LEx1", 1024, 1), Stream("F32LEx128", 1024, 128)
Figure = Callable[[], float]


@dataclass
class Race:
    ours: Figure
    peer: Figure
    target: float  # the ratio
    link: tuple[int, int] | None = None  # bytes up and down. Ahead of the peer and at 90% of this bound is enough


def decoding(setup: Setup, pace: str = "") -> str:
    return f'filesrc location="{setup.clip}" ! qtdemux ! h264parse ! {pace} nvh264sldec name=counted{{n}}'


def list_races(watch: Stopwatch) -> dict[str, Race]:
    setup = watch.setup

    def ours(source: str, steps: str, streams: int = 1, figure: str = "rate", **request: object) -> Figure:
        end = SINK if steps.endswith("gpuevents") else f"gpudownload ! {SINK}"
        return lambda: watch.median(f"{source} ! gpuupload ! {steps} ! {end}", streams, figure, **request)

    def nvcodec(line: str, streams: int = 1) -> Figure:
        def measure() -> float:
            with Stopwatch(setup, setup.peer_env) as theirs:
                return theirs.median(line, streams)

        return measure

    def converted(source: str, steps: str) -> Figure:
        """nvcodec's fastest form: with queues, and a sink that maps CUDA memory, which beats cudadownload."""
        return nvcodec(f"{source} ! cudaupload ! queue ! {steps} ! queue ! {SINK}")

    detector = "gpuchangedetect report=none"
    if not setup.on_gpu:
        return {
            "frames": Race(ours(BGRX.source("pool"), GAINS), peers.opencv_gains, 2),
            "wall": Race(ours(GRAY.source("pool"), f"{MOTION} ! {COUNT}"), peers.opencv_wall, 2),
            "detector": Race(ours(NV12.source("pool"), detector), peers.mog2, 2),
        }
    swizzles = " ! ".join(f"cudaconvert ! {CUDA},format={order}" for order in ("RGBA", "BGRA", "RGBx", "BGRx"))
    flat_field = (f"gpucalibrate {CAMERA.calibration(setup.scratch)} ! "
                  "gpuchangedetect method=average threshold=40 report=none")
    races = {
        "sensor": Race(ours(SENSOR_BLOCK.source("pageable"), SENSOR), lambda: peers.sensor(4)[0], 4),
        "sensor-latency": Race(ours(SENSOR_BLOCK.source("pageable", 1000), SENSOR, figure="p50_us", has_latency=True),
                               lambda: peers.sensor(1)[1], 2),
        "frames": Race(ours(BGRX.source("pool"), GAINS), converted(BGRX.source("cuda"), swizzles), 2, (4 * HD, 4 * HD)),
        "frames-pageable": Race(ours(BGRX.source("pageable"), GAINS), converted(BGRX.source("pageable"), swizzles), 2.5),
        "shrink": Race(ours(NV12.source("pool"), "gpuscale width=640 height=360 method=bilinear ! gpuconvert format=RGB"),
                       converted(NV12.source("cuda"), f"cudaconvertscale ! {CUDA},format=RGB,width=640,height=360"), 2,
                       (HD * 3 // 2, 640 * 360 * 3)),
        "camera": Race(ours(CAMERA.source("pool"), flat_field), lambda: peers.camera(False), 2, (2 * 2048**2, 2048**2)),
        "camera-resident": Race(ours(CAMERA.source("device"), f"{flat_field} ! {COUNT}"), lambda: peers.camera(True), 3),
        "wall": Race(ours(NV12.source("pool"), "gpuchangedetect method=average report=none ! gpustats ! gpuevents", 64),
                     nvcodec(f"{NV12.source('pool')} ! cudaupload ! {CUDA} ! {DEVICE_SINK} async=true", 64), 6, (HD, 0)),
        "wall-resident": Race(ours(GRAY.source("device"), f"{MOTION} ! {COUNT}", 64), peers.wall, 2),
        "detector": Race(ours(NV12.source("device"), f"{detector} ! {COUNT}", 4), peers.mog2, 25),
    }
    for name, memory in {"vibration": "pageable", "vibration-pinned": "pinned"}.items():
        steps = "gpufir low=2000 high=5000 length=129 ! gpuabs ! gpuspectrum size=1024 overlap=0"
        races[name] = Race(ours(CHANNELS.source(memory), steps), peers.vibration, 2, (128 * 4096, 128 * 513 * 4))
    if setup.clip:
        races["decode"] = Race(ours(decoding(setup), "gpuchangedetect report=all ! gpuevents", 16),
                               lambda: watch.median(f"{decoding(setup)} ! {CUDA} ! {DEVICE_SINK}", 16), 0.9)
    return races


def hold(watch: Stopwatch, name: str, race: Race, alone: bool) -> Row:
    ours, unit = race.ours(), "µs" if "latency" in name else "/s"
    share = ours / watch.link(*race.link) if race.link else 0
    link = f", {share:.0%} of the link" * bool(race.link)
    if alone:
        return Row(name, ours, unit, link.lstrip(", "))
    theirs = race.peer()
    ratio = theirs / ours if "latency" in name else ours / theirs
    return Row(name, ratio, "×", f"{ours:.1f} against {theirs:.1f} {unit}{link}; the target is {race.target}",
               ratio >= race.target or (ratio > 1 and share >= 0.9))


def run(setup: Setup, only: str, alone: bool) -> Iterator[Row]:
    with Stopwatch(setup) as watch:
        for name, race in list_races(watch).items():
            try:
                if re.search(only, name):
                    yield hold(watch, name, race, alone)
            except (ImportError, RuntimeError) as error:  # such as a peer that is not installed
                yield Row(name, 0, "", str(error)[:300], False)

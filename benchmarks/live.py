"""Delay and load at a camera's pace, and the time to start."""
from collections.abc import Iterator

from race import BGRX, CUDA, HD, NV12, SENSOR_BLOCK, decoding
from streams import GAINS, MOTION, SENSOR, Stream
from timing import DEVICE_SINK, SINK, Row, Setup, Stopwatch

FRAME_US = 33333


def run_live(setup: Setup) -> Iterator[Row]:
    with Stopwatch(setup) as watch:
        def delay(line: str, beside: str = "") -> dict[str, float]:
            return watch.time(f"{line} ! gpudownload ! {SINK}", 1, beside, has_latency=True, seconds=40 * setup.seconds)

        trip = delay(f"{BGRX.source('pool', FRAME_US)} ! gpuupload ! {GAINS}")["p50_us"]
        if setup.on_gpu:
            copies = 1e6 / watch.copies(up=4 * HD) + 1e6 / watch.copies(down=4 * HD)
            rested = 1e6 / watch.copies(up=4 * HD, down=4 * HD, rest_us=FRAME_US)
            yield Row("a frame's trip", trip / copies, "×",
                      f"{trip:.0f} µs; its two copies take {copies:.0f}, or {rested:.0f} at that pace", trip <= 1.3 * copies)
        else:
            yield Row("a frame's trip", trip, "µs")

        sensor, large = f"{SENSOR_BLOCK.source('pageable', 1000)} ! gpuupload ! {SENSOR}", Stream("BGRx", 3840, 2160)
        for name, beside in {
            "alone": "",
            "beside 4K from the host": f"{large.source('pinned')} ! gpuupload ! {GAINS} ! gpudownload ! {SINK}",
            "beside 4K on the device": f"{large.source('device')} ! gpuupload ! {MOTION} ! {DEVICE_SINK}",
        }.items():
            answer = delay(sensor, beside)
            yield Row(f"a sensor {name}", answer["p99_us"], "µs", f"the 99th percentile; the median is {answer['p50_us']:.0f}",
                      answer["p99_us"] < 1000 if setup.on_gpu else None)

        if setup.on_gpu and setup.clip:
            source = decoding(setup, "clocksync sync-to-first=true !")
            bare, watched = (watch.time(f"{source} ! {end}", 64, delay=2, seconds=40 * setup.seconds) for end in
                             (f"{CUDA} ! {DEVICE_SINK}", f"gpuupload ! gpuchangedetect report=all ! gpuevents ! {SINK}"))
            added = watched["cores"] - bare["cores"]
            yield Row("64 decoded cameras", added, "cores",
                      f"over the decoders' {bare['cores']:.2f}, at {watched['rate']:.0f} frames a second", added < 1)


def run_start(setup: Setup) -> Iterator[Row]:
    """Each in a new process, from when its CUDA context is there."""
    def start(steps: str, cache: str, streams: int = 1) -> dict[str, float]:
        with Stopwatch(setup, XDG_CACHE_HOME=str(setup.scratch / cache), CUDA_CACHE_DISABLE="1",
                       GST_REGISTRY=str(setup.scratch / "registry")) as watch:
            watch.ask("describe")
            return watch.time(f"{NV12.source('pool')} ! gpuupload ! {steps} ! gpudownload ! {SINK}", streams, seconds=0)

    for name, steps in {"four gains": GAINS, "motion": MOTION, "the detector": "gpuchangedetect"}.items():
        cold, warm = start(steps, name), start(steps, name)
        yield Row(f"{name}, with a cold cache", cold["first_ms"], "ms", is_met=cold["first_ms"] <= 1000)
        yield Row(f"{name}, with a warm cache", warm["first_ms"], "ms", is_met=warm["first_ms"] <= 50)
        if steps == MOTION:
            compiles = start(steps, "many", 64)["compiles"]
            yield Row(f"{name}, in 64 streams", compiles, "", f"compiles; one stream has {cold['compiles']}",
                      compiles == cold["compiles"])

"""How cost grows with the work and follows a pipeline's shape, and what each of the engine's ideas buys."""
from collections.abc import Callable, Iterator

from race import BGRX, GRAY, SENSOR_BLOCK
from streams import COUNT, GAINS, MOTION, SENSOR, Stream
from sweep import AXES, Ceilings
from timing import DEVICE_SINK, SINK, Row, Setup, Stopwatch

FILTER = "gpufir high=5000 length=33 ! gpurms ! gpustats interval=86400"


def resident(stream: Stream, steps: str) -> str:
    return f"{stream.source('device')} ! gpuupload ! {steps} ! {DEVICE_SINK}"


# From a factor of 1 or 10 to a line and its number of streams.
WORKS: dict[str, Callable[[int], tuple[str, int]]] = {
    "streams": lambda k: (resident(GRAY, MOTION), 25 * k),
    "channels": lambda k: (resident(Stream(f"F32LEx{400 * k}", 16384, 400 * k), FILTER), 1),
    "pixels": lambda k: (resident(Stream("GRAY8", 7680, 4320 * k), MOTION), 1),
    "pixels, with no state": lambda k: (resident(Stream("GRAY8", 7680, 4320 * k), f"gpublur ! {GAINS}"), 1),
    "steps": lambda k: (resident(Stream("BGRx", 3840, 2160), " ! ".join([GAINS] * 4 * k)), 1),
}


def run_growth(setup: Setup) -> Iterator[Row]:
    for name, work in WORKS.items():
        seconds, memory = [], []
        for factor in (1, 10):
            line, streams = work(factor)
            with Stopwatch(setup) as watch:
                idle = watch.time(resident(Stream("GRAY8", 32, 32), GAINS), seconds=0)["memory"]
                answer = watch.time(line, streams, seconds=10 * setup.seconds)
            seconds.append(streams / answer["rate"])
            memory.append(answer["memory"] - idle)
        for cost, (small, large) in {"time": seconds, "memory": memory}.items():
            yield Row(f"ten times the {name}", large / small, "×", f"the {cost}", large <= 11 * small)


def run_ideas(setup: Setup) -> Iterator[Row]:
    lines = {
        "sensor": (f"{SENSOR_BLOCK.source('pageable')} ! gpuupload ! {SENSOR} ! gpudownload ! {SINK}", 1),
        "frames": (resident(BGRX, GAINS), 1),
        "wall": (resident(GRAY, f"{MOTION} ! {COUNT}"), 16),
    }
    with Stopwatch(setup) as watch:
        for name, (line, streams) in lines.items():
            for off in ("", "fuse=false", "graph=false", "batch-size=1", "fuse=false graph=false batch-size=1"):
                rate = watch.time(line.replace("gpuupload", f"gpuupload {off}"), streams, seconds=10 * setup.seconds)["rate"]
                yield Row(f"{name} {off}".strip(), rate, "/s")


def run_shapes(setup: Setup) -> Iterator[Row]:
    """What the sweep's single chains leave out, as shares of the same ceilings."""
    frame = Stream("BGRx", 3840, 2160)
    widths = (640, 1283, 1920, 3840)
    with Stopwatch(setup) as watch:
        ceilings = Ceilings(watch)

        def share(name: str, line: str, streams: int, memory: str, reads: int, writes: int) -> Row:
            answer = watch.time(line, streams, seconds=10 * setup.seconds)
            value = 100 * ceilings.seconds(memory, reads * answer["bytes"], writes * answer["bytes"])
            return Row(f"{name}, {memory}", value, "%", f"{answer['rate']:.0f}/s", value >= 50)

        for memory in AXES["memory"]:
            counters = f" t. ! queue ! gpustats interval=86400 ! gpuevents ! {SINK}" * 3
            yield share("a tee to three statistics", f"{frame.source(memory)} ! gpuupload ! tee name=t {counters}", 1,
                        memory, 1 if setup.on_gpu and memory != "device" else 3, 0)
            ends = [f"{DEVICE_SINK}-{width}" if memory == "device" else f"gpudownload ! {SINK}" for width in widths]
            mixed = " ".join(f"{Stream('BGRx', width, width // 2).source(memory)} ! gpuupload ! {GAINS} ! {end}"
                             for width, end in zip(widths, ends))
            yield share("16 streams of four sizes", mixed, 4, memory, 1, 1)

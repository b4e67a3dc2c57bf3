"""Times 1080p frames to and from Python, on GPUFLOW_DEVICE: PYTHONPATH=build/python python3 benchmarks/interfaces.py"""
import argparse
import time
from collections.abc import Callable, Iterator

import gpuflow
from timing import Row

TARGET = 20000
SINK = "appsink sync=false max-buffers=32"
STEP = "gpumultiply factor=2"


def repeat(name: str, times: int) -> str:
    """Sends each buffer on so many times, with GStreamer's core elements alone."""
    links = " ".join(f"{name}.src_{i} ! {name}s.sink_{i}" for i in range(times))
    return f"tee name={name} {links} funnel name={name}s forward-sticky-events=false"


def rate(frames: Iterator[gpuflow.Array], use: Callable[[gpuflow.Array], object], seconds: float) -> float:
    """Of the second of two runs."""
    for _ in range(2):
        use(next(frames))
        count, start = 0, time.perf_counter()
        for count, frame in enumerate(frames, 1):
            use(frame)
            if count % 64 == 0 and time.perf_counter() - start >= seconds:
                break
    return count / (time.perf_counter() - start)


def iterate(caps: str, use: Callable[[gpuflow.Array], object], seconds: float) -> float:
    """One frame in 4,096 is drawn and uploaded. The step computes each of them anew."""
    source = f"videotestsrc pattern=black ! {caps} ! gpuupload ! gpuadd value=1 ! queue max-size-buffers=1"
    with gpuflow.Pipeline(f"{source} ! {repeat('a', 16)} ! {repeat('b', 16)} ! {repeat('c', 16)} ! {STEP} ! {SINK}") as pipeline:
        return rate(pipeline.arrays(), use, seconds)


def push(caps: str, tensor: gpuflow.SupportsDLPack, use: Callable[[gpuflow.Array], object], seconds: float) -> float:
    """One thread pushes a frame for each that it takes, and stays 16 ahead."""
    with gpuflow.Pipeline(f"appsrc name=in max-buffers=32 ! gpuupload ! {STEP} ! {SINK}", {"in": {"caps": caps}}) as pipeline:

        def replace(frame: gpuflow.Array) -> None:
            use(frame)
            pipeline.push(tensor)

        for _ in range(16):
            pipeline.push(tensor)
        return rate(pipeline.arrays(), replace, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=1920)
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each run, and of its warm-up")
    options = parser.parse_args()
    import torch

    caps = f"video/x-raw,format=BGRx,width={options.width},height={options.height},framerate=30/1"
    first = next(gpuflow.Pipeline(f"videotestsrc num-buffers=1 ! {caps} ! gpuupload ! {SINK}").arrays())
    tensor, note = torch.from_dlpack(first).clone(), f"{options.width}x{options.height} BGRx on {first.device}"
    bare = iterate(caps, id, options.seconds)
    print(Row("Iterating", bare, "/s", note, None if first.device == "cpu" else bare >= TARGET), flush=True)
    print(Row("With torch.from_dlpack", iterate(caps, torch.from_dlpack, options.seconds), "/s", note), flush=True)
    print(Row("Pushing tensors through", push(caps, tensor, id, options.seconds), "/s", note), flush=True)
    print(Row("Tensors in and out", push(caps, tensor, torch.from_dlpack, options.seconds), "/s", note))


if __name__ == "__main__":
    main()

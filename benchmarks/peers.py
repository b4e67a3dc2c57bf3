"""What a skilled user would write instead of gpuflow, for the races. Only those on a GPU need PyTorch."""
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np

Tensor = Any
Work = Callable[[], object]


def timed(step: Work, count: int, drain: Work = lambda: None) -> tuple[float, float]:
    """Steps a second, and the median step in microseconds."""
    for _ in range(10):
        step()
    drain()
    times, start = [], time.perf_counter()
    for _ in range(count):
        before = time.perf_counter()
        step()
        times.append(time.perf_counter() - before)
    drain()
    return count / (time.perf_counter() - start), statistics.median(times) * 1e6


def graphed(work: Work) -> tuple[Any, Any, Work]:
    import torch

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        work()
    return stream, graph, work


def round_trip(function: Callable[[Tensor], Tensor], sample: Tensor, count: int, depth: int) -> tuple[float, float]:
    """Pinned host to pinned host through a compiled function, with `depth` graphs in flight."""
    import torch

    def lane() -> tuple[Any, Any, Work]:
        device_in, pinned_in = sample.cuda(), sample.pin_memory()
        pinned_out = function(device_in).cpu().pin_memory()

        def work() -> None:
            device_in.copy_(pinned_in, non_blocking=True)
            pinned_out.copy_(function(device_in), non_blocking=True)

        return graphed(work)

    lanes = itertools.cycle([lane() for _ in range(depth)])

    def step() -> None:
        stream, graph, _ = next(lanes)
        stream.synchronize()
        with torch.cuda.stream(stream):
            graph.replay()
        if depth == 1:
            stream.synchronize()

    return timed(step, count, torch.cuda.synchronize)


def sensor(depth: int) -> tuple[float, float]:
    import torch

    @torch.compile
    def chain(x: Tensor) -> Tensor:
        x = (x * 2.5 + 0.1).abs()
        return ((x - x.roll(1)).abs() > 0.5).float()

    return round_trip(chain, torch.rand(1024), 20000, depth)


def flat_field(raw: Tensor, dark: Tensor, gain: Tensor, background: Tensor) -> Tensor:
    x = (raw.float() - dark) * gain
    changed = (x - background).abs() > 40
    background.lerp_(x, 0.05)
    return changed


def camera(resident: bool) -> float:
    import torch

    raw = torch.randint(0, 4096, (2048, 2048), dtype=torch.int16)
    state = [torch.rand(raw.shape, device="cuda") for _ in range(3)]
    if not resident:
        to_mask = torch.compile(lambda frame, *rest: flat_field(frame, *rest).to(torch.uint8))
        return round_trip(lambda frame: to_mask(frame, *state), raw, 2000, 3)[0]
    to_count = torch.compile(lambda frame, *rest: flat_field(frame, *rest).sum())
    frames = [raw.cuda() for _ in range(32)]
    _, graph, _ = graphed(lambda: [to_count(frame, *state) for frame in frames])
    return 32 * timed(graph.replay, 100, torch.cuda.synchronize)[0]


def wall() -> float:
    import torch
    import torch.nn.functional as F

    @torch.compile
    def motion(luma: Tensor, background: Tensor) -> Tensor:
        x = F.avg_pool2d(luma.float(), 3, 1, 1)
        mask = ((x - background).abs() > 25).float()
        background.lerp_(x, 0.02)
        return F.max_pool2d(mask, 3, 1, 1).sum((1, 2, 3))

    luma = torch.randint(0, 256, (64, 1, 1080, 1920), dtype=torch.uint8).cuda()
    background = luma.float()
    return 64 * timed(lambda: motion(luma, background).cpu(), 100)[0]


def vibration() -> float:
    import torch
    import torch.nn.functional as F

    taps, window = torch.rand(128, 1, 129).cuda(), torch.hann_window(1024).cuda()
    history = torch.zeros(128, 128).cuda()

    def chain(block: Tensor) -> Tensor:
        x = torch.cat([history, block.T], 1)
        history.copy_(x[:, -128:])
        return torch.fft.rfft(F.conv1d(x[None], taps, groups=128)[0].abs() * window).abs()

    return round_trip(chain, torch.rand(1024, 128), 5000, 4)[0]


def still_scene() -> Iterator[Any]:
    scene = np.random.randint(0, 250, (1080, 1920), np.uint8)
    return itertools.cycle([scene + np.random.randint(0, 5, scene.shape, np.uint8) for _ in range(8)])


def opencv_wall() -> float:
    frames, average = still_scene(), np.zeros((1080, 1920), np.float32)
    square = np.ones((3, 3), np.uint8)

    def step() -> None:
        x = cv2.blur(next(frames), (3, 3))
        mask = cv2.threshold(cv2.absdiff(x, cv2.convertScaleAbs(average)), 25, 255, cv2.THRESH_BINARY)[1]
        cv2.accumulateWeighted(x, average, 0.02)
        cv2.countNonZero(cv2.dilate(mask, square))

    return timed(step, 300)[0]


def opencv_gains() -> float:
    frames = itertools.cycle([np.random.randint(0, 256, (1080, 1920, 4), np.uint8) for _ in range(8)])
    out = np.empty((1080, 1920, 4), np.uint8)

    def step() -> None:
        cv2.convertScaleAbs(next(frames), out, 1.25)
        for factor in (0.75, 1.5, 0.5):
            cv2.convertScaleAbs(out, out, factor)

    return timed(step, 200)[0]


def mog2() -> float:
    frames, model = still_scene(), cv2.createBackgroundSubtractorMOG2()
    return timed(lambda: model.apply(next(frames)), 60)[0]

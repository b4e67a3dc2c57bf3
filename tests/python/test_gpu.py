"""Device memory, with PyTorch and CuPy. They run if GPUFLOW_DEVICE names a GPU."""
import gc
import itertools
import os
import subprocess
import sys
import time

import gpuflow
import numpy as np
import pytest
from feeding import SINK, fed, noise, through

DEVICE = os.environ["GPUFLOW_DEVICE"]
pytestmark = pytest.mark.skipif(not DEVICE.startswith("cuda:"), reason="needs GPUFLOW_DEVICE=cuda:N")
ADD = "gpuupload ! gpuadd value=1"
SHAPE = (1080, 1920)
HALF_A_SECOND = 1_000_000_000  # of the GPU's cycles


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.cuda.set_device(DEVICE)
    return torch


@pytest.fixture
def cupy():
    cupy = pytest.importorskip("cupy")
    cupy.cuda.Device(int(DEVICE.removeprefix("cuda:"))).use()
    return cupy


def test_a_tensor_shares_the_frame_while_the_pipeline_runs_on(torch):
    base, kept = noise(SHAPE), {}
    expected = torch.from_numpy(base).cuda()
    with gpuflow.Pipeline(f"appsrc ! {ADD} ! {SINK}") as pipeline, fed(pipeline, (base + i % 150 for i in range(400))):
        for i, frame in enumerate(pipeline.arrays()):
            tensor = torch.from_dlpack(frame)
            assert (tensor.data_ptr(), str(tensor.device), frame.device) == (frame.address, DEVICE, DEVICE)
            assert torch.equal(tensor, expected + (i % 150 + 1))
            if i % 40 == 0:
                kept[i] = tensor
    del pipeline, frame
    gc.collect()
    through(ADD, base)
    assert len(kept) == 10
    assert all(torch.equal(tensor, expected + (i % 150 + 1)) for i, tensor in kept.items())


@pytest.mark.parametrize("steps", ["gpuupload", ADD])
@pytest.mark.parametrize("shape", [(5,), (5, 7, 3), (3, 5, 7), SHAPE])
def test_cupy_shares_the_frame(cupy, shape, steps):
    array = noise(shape, "float32")
    frame = through(steps, array)
    shared = cupy.from_dlpack(frame)
    assert shared.data.ptr == frame.address
    np.testing.assert_array_equal(shared.get(), array + (steps == ADD), strict=True)


def test_pushed_device_memory_is_not_copied(torch, cupy):
    tensor, array = torch.from_numpy(noise(SHAPE)).cuda(), cupy.asarray(noise(SHAPE))
    assert through("gpuupload", tensor).address == tensor.data_ptr()
    assert through("gpuupload", array).address == array.data.ptr


@pytest.mark.parametrize("place", ["cuda", "pin_memory", "cpu"])
@pytest.mark.parametrize("steps", [f"{ADD} ! gpudownload", "gpuupload device=cpu ! gpuadd value=1"])
def test_pushing_a_crop(torch, place, steps):
    array = noise((3, 50, 70))
    tensor = getattr(torch.from_numpy(array), place)()
    np.testing.assert_array_equal(np.from_dlpack(through(steps, tensor[:, 1:40, 3:66])), array[:, 1:40, 3:66] + 1)


def test_a_copy_may_be_written(cupy):
    array = noise(SHAPE)
    frame = through(ADD, array)
    copy = cupy.from_dlpack(frame, copy=True)
    copy += 1
    np.testing.assert_array_equal(copy.get(), array + 2)
    np.testing.assert_array_equal(cupy.from_dlpack(frame).get(), array + 1)


@pytest.mark.parametrize("is_default", [True, False])
def test_pushing_waits_for_the_producers_stream(torch, is_default):
    stream = torch.cuda.default_stream() if is_default else torch.cuda.Stream()
    with gpuflow.Pipeline(f"appsrc ! {ADD} ! gpudownload ! {SINK}") as pipeline, torch.cuda.stream(stream):
        results = pipeline.arrays()
        for value in (10, 20, 30):  # the first loads the kernels, which may itself wait
            tensor = torch.zeros(SHAPE, dtype=torch.uint8, device=DEVICE)
            torch.cuda._sleep(HALF_A_SECOND // 5)
            pipeline.push(tensor.fill_(value))
            del tensor
            torch.zeros(SHAPE, dtype=torch.uint8, device=DEVICE)  # in the same memory, had it been let go
            assert (np.from_dlpack(next(results)) == value + 1).all()


@pytest.mark.parametrize("is_default", [True, False])
def test_a_dropped_tensor_lasts_until_its_kernels_have_run(torch, is_default):
    stream = torch.cuda.default_stream() if is_default else torch.cuda.Stream()
    first, later = np.full(SHAPE, 10, "uint8"), np.full(SHAPE, 20, "uint8")
    with gpuflow.Pipeline(f"appsrc ! {ADD} ! {SINK}") as pipeline, torch.cuda.stream(stream):
        results = pipeline.arrays()

        def run(array):
            pipeline.push(array)
            return next(results)

        seen = torch.zeros(SHAPE, dtype=torch.uint8, device=DEVICE)
        run(first)
        tensor = torch.from_dlpack(run(first))
        torch.cuda._sleep(HALF_A_SECOND)
        seen.copy_(tensor)
        del tensor
        assert not stream.query()
        while not stream.query():
            run(later)
        assert (seen == 11).all()


def test_a_graph_is_captured_while_frames_come_and_go(torch):
    with gpuflow.Pipeline(f"videotestsrc ! video/x-raw,format=GRAY8,width=1920,height=1080 ! {ADD} ! {SINK}") as pipeline:
        frames, graph, total = pipeline.arrays(), torch.cuda.CUDAGraph(), torch.zeros(1, device=DEVICE)
        total += 1
        tensors = [torch.from_dlpack(next(frames)) for _ in range(5)]
        with torch.cuda.graph(graph):
            total += 1
            tensors.clear()
            time.sleep(0.3)  # in which they are released
            assert len(list(itertools.islice(frames, 50))) == 50
        graph.replay()
        assert total.item() == 2


def test_a_consumers_stream_may_be_gone_before_its_array(cupy):
    with cupy.cuda.Stream(non_blocking=True):
        shared = cupy.from_dlpack(through(ADD, noise(SHAPE)))
    gc.collect()
    del shared
    # More than may be held back, so this ends only if the memory is released.
    pipeline = gpuflow.Pipeline(f"appsrc ! {ADD} ! {SINK}")
    with pipeline, fed(pipeline, itertools.repeat(cupy.ones(SHAPE, "float32"), 300)):
        assert [float(cupy.from_dlpack(frame)[-1, -1]) for frame in pipeline.arrays(timeout=20)] == [2] * 300


def test_exit_with_tensors_in_use(cupy):
    done = subprocess.run([sys.executable, "-c", f"""
import cupy, gpuflow
p = gpuflow.Pipeline('appsrc ! {ADD} ! {SINK}')
for _ in range(8): p.push(cupy.zeros(1 << 20, 'uint8'))
cupy.from_dlpack(next(p.arrays()))
kept = cupy.from_dlpack(next(p.arrays()))"""], capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr

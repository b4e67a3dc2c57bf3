"""What the tests share."""
import contextlib
import threading

import gpuflow
import numpy as np

SINK = "appsink sync=false"
TINY = "video/x-raw,format=GRAY8,width=4,height=2,framerate=10/1"
ENDLESS = f"videotestsrc pattern=white ! {TINY}"


def noise(shape, dtype="uint8"):
    return np.random.default_rng(1).integers(0, 100, shape).astype(dtype)


def through(steps, array, caps=""):
    """The one Array that comes out, after its pipeline has closed."""
    with gpuflow.Pipeline(f"appsrc name=in ! {steps} ! {SINK}", {"in": {"caps": caps}} if caps else {}) as pipeline:
        pipeline.push(array)
        pipeline.end()
        (result,) = pipeline.arrays()
    return result


@contextlib.contextmanager
def fed(pipeline, arrays):
    """Pushes them from another thread, and then ends the stream."""

    def feed():
        try:
            for array in arrays:
                pipeline.push(array)
        finally:
            pipeline.end()

    thread = threading.Thread(target=feed, daemon=True)
    thread.start()
    yield
    thread.join()

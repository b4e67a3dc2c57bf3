"""Arrays both ways, with numpy."""
import gc
import subprocess
import weakref

import gpuflow
import numpy as np
import pytest
from feeding import SINK, TINY, fed, noise, through

DOUBLE = "gpuupload ! gpumultiply factor=2 ! gpudownload"


def video(name, width, height):
    return f"video/x-raw,format={name},width={width},height={height},framerate=25/1"


def audio(name, channels, layout):
    return f"audio/x-raw,format={name},channels={channels},layout={layout},rate=8000"


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"])
@pytest.mark.parametrize("shape", [(7,), (5, 7), (5, 7, 3), (3, 5, 7), (6, 5, 7), (1, 5, 7), (5, 7, 1), (1,)])
def test_tensors(shape, dtype):
    array = noise(shape, dtype) // 2
    frame = through(DOUBLE, array)
    assert (frame.dtype, frame.device, frame.time) == (dtype, "cpu", None)
    assert frame.shape == (array.squeeze().shape or (1,))
    np.testing.assert_array_equal(np.from_dlpack(frame), (array * 2).reshape(frame.shape), strict=True)


@pytest.mark.parametrize(("caps", "shape", "dtype"), [
    (video("GRAY8", 7, 5), (5, 7), "uint8"),
    (video("GRAY16_LE", 7, 5), (5, 7), "uint16"),
    (video("RGB", 7, 5), (5, 7, 3), "uint8"),
    (video("RGBP", 7, 5), (3, 5, 7), "uint8"),
    ("video/x-bayer,format=rggb,width=6,height=4,framerate=1/1", (4, 6), "uint8"),
    (audio("F32LE", 1, "interleaved"), (9,), "float32"),
    (audio("S16LE", 6, "interleaved"), (9, 6), "int16"),
    (audio("S16LE", 2, "non-interleaved"), (2, 9), "int16"),
])
def test_formats(caps, shape, dtype):
    array = noise(shape, dtype)
    np.testing.assert_array_equal(np.from_dlpack(through(DOUBLE, array, caps)), array * 2, strict=True)


@pytest.mark.parametrize(("name", "shapes"), [
    ("NV12", [(6, 8), (3, 4, 2)]), ("I420", [(6, 8), (3, 4), (3, 4)]), ("YUY2", [(6, 8, 2)]), ("BGRx", [(6, 8, 4)]),
])
@pytest.mark.parametrize("steps", ["identity", "gpuupload ! gpudownload"])
def test_planes_hold_what_gstreamer_writes(name, shapes, steps, tmp_path):
    source = f"videotestsrc num-buffers=1 pattern=colors ! {video(name, 8, 6)}"
    subprocess.run(f"gst-launch-1.0 -q {source} ! filesink location=expected".split(), check=True, cwd=tmp_path)
    expected = (tmp_path / "expected").read_bytes()
    (frame,) = gpuflow.Pipeline(f"{source} ! {steps} ! {SINK}").arrays()
    assert [plane.shape for plane in frame.planes] == shapes
    planes = tuple(np.from_dlpack(plane).copy() for plane in frame.planes)
    assert b"".join(plane.tobytes() for plane in planes) == expected

    properties = {"in": {"caps": video(name, 8, 6)}, "out": {"location": tmp_path / "written"}}
    with gpuflow.Pipeline("appsrc name=in ! filesink name=out", properties) as pipeline:
        pipeline.push(planes)
        pipeline.push(frame.planes)
        pipeline.finish()
    assert (tmp_path / "written").read_bytes() == expected * 2


@pytest.mark.parametrize(("name", "advice"), [("NV12", "planes"), ("GRAY16_BE", "gpuconvert")])
def test_what_dlpack_cannot_describe(name, advice):
    (frame,) = gpuflow.Pipeline(f"videotestsrc num-buffers=1 ! {video(name, 8, 6)} ! {SINK}").arrays()
    assert (frame.shape is None) == (name == "NV12")
    with pytest.raises(BufferError, match=advice):
        np.from_dlpack(frame)


def test_what_is_no_array():
    with pytest.raises(gpuflow.Error, match="name a format: video/x-raw.*v210"):
        next(gpuflow.Pipeline(f"videotestsrc ! {video('v210', 48, 2)} ! {SINK}").arrays())


@pytest.mark.parametrize("cut", [np.s_[0, 1:6, 2:9], np.s_[::2, ::3, 1:8], np.s_[1, 2, 3:]])
def test_rows_and_planes_may_lie_apart(cut):
    array = noise((6, 12, 16), "float32")[cut]
    np.testing.assert_array_equal(np.from_dlpack(through(DOUBLE, array)), array * 2)


@pytest.mark.parametrize(("array", "caps", "problem"), [
    (noise((8, 8))[:, ::2], "", "contiguous"),
    (noise((8, 8))[::-1], "", "contiguous"),
    (noise((8, 8)).T, "", "contiguous"),
    (noise((3, 8, 8))[::-1], "", "contiguous"),
    (np.broadcast_to(noise(8), (8, 8)), "", "contiguous"),
    (np.lib.stride_tricks.sliding_window_view(noise(16), 8), "", "contiguous"),
    (noise(4, "int64"), "", "type must be"),
    (noise(4, "float16"), "", "type must be"),
    (noise((2, 2, 2, 2)), "", "one to three"),
    (noise(0), "", "one to three"),
    (noise((4, 2)), TINY, r"need uint8 of shape \(2, 4\), not uint8 of shape \(4, 2\)"),
    (noise((2, 4), "float32"), TINY, "need uint8 .* not float32"),
    (noise((9, 3), "int16"), audio("S16LE", 2, "interleaved"), r"not int16 of shape \(9, 3\)"),
    (noise((0, 2), "int16"), audio("S16LE", 2, "interleaved"), r"not int16 of shape \(0, 2\)"),
    (noise((9, 8)), video("NV12", 8, 6), "tuple of 2"),
    ((noise((6, 8)),) * 3, video("NV12", 8, 6), "2 planes, not 3"),
    ((), TINY, "one to four"),
    (noise(4), "image/jpeg", "image/jpeg"),
])
def test_bad_arrays(array, caps, problem):
    with pytest.raises(ValueError, match=problem):
        through(DOUBLE, array, caps)


def test_a_list_is_no_array():
    with pytest.raises(TypeError, match="list is not an array"):
        through(DOUBLE, [1, 2])


def test_video_needs_caps_on_the_appsrc():
    with pytest.raises(ValueError, match="caps="):
        through(f"{TINY} ! {DOUBLE}", noise((2, 4)))


def test_tensors_may_change_shape():
    arrays = [noise(5), noise((6, 7), "float32"), noise(5)]
    with gpuflow.Pipeline(f"appsrc ! {DOUBLE} ! {SINK}") as pipeline, fed(pipeline, arrays):
        assert [np.from_dlpack(frame).tolist() for frame in pipeline.arrays()] == [(a * 2).tolist() for a in arrays]


def test_nothing_is_copied_and_nothing_can_be_written():
    array = noise((5, 8))
    frame = through("gpuupload ! gpudownload", array)
    shared = np.from_dlpack(frame)
    assert shared.ctypes.data == frame.address == array.ctypes.data
    assert not shared.flags.writeable


def test_a_copy_may_be_written():
    array = noise((5, 7))
    frame = through(DOUBLE, array, video("GRAY8", 7, 5))
    copy = np.from_dlpack(frame, copy=True)
    copy += 1
    np.testing.assert_array_equal(copy, array * 2 + 1)
    np.testing.assert_array_equal(np.from_dlpack(frame), array * 2)


def test_any_frame_can_come_to_the_cpu():
    array = noise((5, 7))
    np.testing.assert_array_equal(np.from_dlpack(through("gpuupload ! gpuadd value=1", array), device="cpu"), array + 1)


def test_libraries_from_before_dlpack_1():
    class Old:
        def __init__(self, array):
            self.array, self.__dlpack_device__ = array, array.__dlpack_device__

        def __dlpack__(self, stream=None):
            return self.array.__dlpack__(stream=stream)

    array = noise(9)
    np.testing.assert_array_equal(np.from_dlpack(Old(through(DOUBLE, Old(array)))), array * 2)


def test_views_outlive_their_frames_and_their_pipeline():
    def run(first):
        arrays = (np.full(64, first + i, "float32") for i in range(300))
        with gpuflow.Pipeline(f"appsrc ! {DOUBLE} ! {SINK}") as pipeline, fed(pipeline, arrays):
            return [np.from_dlpack(frame) for frame in pipeline.arrays()]

    views = run(0)
    gc.collect()
    run(1000)
    np.testing.assert_array_equal(views, np.arange(300).repeat(64).reshape(300, 64) * 2)


def test_a_pushed_array_is_held_for_as_long_as_it_is_needed():
    array = noise(64)
    alive = weakref.ref(array)
    frame = through("gpuupload ! gpudownload", array)
    unused_capsule = frame.__dlpack__(max_version=(1, 0))
    del array
    assert alive() is not None
    del unused_capsule, frame
    assert alive() is None


def test_times_follow_on():
    with gpuflow.Pipeline(f"appsrc name=in ! {DOUBLE} ! {SINK}", {"in": {"caps": audio("U8", 1, "interleaved")}}) as pipeline:
        for length, time in [(4000, None), (2000, None), (8000, 5), (8, None)]:
            pipeline.push(noise(length), time=time)
        pipeline.end()
        assert [frame.time for frame in pipeline.arrays()] == [0, 0.5, 5, 6]

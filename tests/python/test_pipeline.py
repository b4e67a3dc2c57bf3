"""Running a pipeline: reports, properties, errors, waiting and stopping."""
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpuflow
import numpy as np
import pytest
from feeding import ENDLESS, SINK, TINY, fed, noise
from gpuflow import programs


def python(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def test_import_is_light():
    assert python("import gpuflow, sys; print({'numpy', 'torch', 'ray'} & set(sys.modules))").communicate()[0] == "set()\n"


def test_reports_are_those_of_gpuevents():
    steps = "videotestsrc num-buffers=90 pattern=ball ! gpuupload ! gpustats name=s interval=1 ! gpuchangedetect name=d"
    lines = subprocess.check_output(f"gst-launch-1.0 -q {steps} ! gpuevents ! fdsink sync=false".split(),
                                    env=os.environ | programs.environment())
    reports = list(gpuflow.Pipeline(f"{steps} ! fakesink").reports())
    assert {report["element"] for report in reports} == {"s", "d"}
    assert sorted(map(json.dumps, reports)) == sorted(json.dumps(json.loads(line)) for line in lines.splitlines())


def test_properties_change_live():
    with gpuflow.Pipeline(f"appsrc ! gpuupload name=up ! gpumultiply name=gain ! gpudownload ! {SINK}") as pipeline:
        results = pipeline.arrays()
        for values, expected in [({"factor": 2.5}, [5, 5, 5]), ({"factors": [1, 2.5, 3]}, [2, 5, 6]),
                                 ({"factors": [], "factor": 200, "overflow": "wrap"}, [144] * 3)]:
            pipeline.set("gain", **values)
            assert {name: pipeline.get("gain", name) for name in values} == values
            pipeline.push(np.full((5, 5, 3), 2, "uint8"))
            assert np.from_dlpack(next(results))[4, 4].tolist() == expected
        pipeline.set("up", batch_size=2, fuse=False)
        assert (pipeline.get("up", "fuse"), pipeline.get("up", "stats")["buffers"]) == (False, 3)


@pytest.mark.parametrize(("element", "values", "problem"), [
    ("nobody", {"bins": 1}, "not 'nobody'"),
    ("s", {"colour": 1}, 's has no property "colour"'),
    ("up", {"stats": 1}, "that can be set"),
    ("s", {"bins": 65537}, "not a value for s's bins"),
    ("s", {"bins": -1}, "not a value"),
    ("s", {"bins": 2.5}, "not a value"),
    ("s", {"interval": "soon"}, "not a value"),
])
def test_bad_properties(element, values, problem):
    with pytest.raises(ValueError, match=problem):
        gpuflow.Pipeline(f"{ENDLESS} ! gpuupload name=up ! gpustats name=s ! fakesink", {element: values})


def test_file_names_stay_text(tmp_path):
    path = tmp_path / os.fsdecode(b'a "b" \\c ! d\xc3\xa9')
    path.write_bytes(bytes(range(8)))
    (frame,) = gpuflow.Pipeline(f"filesrc name=file ! {TINY} ! {SINK}", {"file": {"location": path}}).arrays()
    assert np.from_dlpack(frame).tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.mark.parametrize(("description", "problem"), [
    ("videotestsrc ! nothing", 'no element "nothing"'),
    ("", "empty"),
    ("filesrc location=/no/such/file ! fakesink", "No such file"),
    ("videotestsrc ! gpuupload device=abacus ! fakesink", '"abacus" is not a device'),
])
def test_errors_at_the_start(description, problem):
    with pytest.raises(gpuflow.Error, match=problem):
        gpuflow.Pipeline(description)


FAILS = f"{ENDLESS} ! gpuupload ! gpustats ! gpudownload ! identity name=culprit error-after=4 ! {SINK}"


@pytest.mark.parametrize("kind", ["arrays", "reports"])
def test_an_error_comes_after_what_preceded_it(kind):
    with gpuflow.Pipeline(FAILS) as pipeline:
        items = getattr(pipeline, kind)()
        assert len(list(itertools.islice(items, 3))) == 3
        with pytest.raises(gpuflow.Error, match="culprit"):
            list(items)
        with pytest.raises(gpuflow.Error, match="culprit"):
            pipeline.wait()


def test_an_error_ends_a_branch_that_runs_on():
    with pytest.raises(gpuflow.Error, match="culprit"):
        for _ in gpuflow.Pipeline(f"{ENDLESS} ! {SINK} fakesrc ! identity name=culprit error-after=999 ! fakesink").arrays():
            pass


def test_an_unseen_error_is_raised_at_the_close():
    description = f"{ENDLESS} ! identity name=culprit error-after=1 ! {SINK} name=out"
    with pytest.raises(gpuflow.Error, match="culprit"), gpuflow.Pipeline(description) as pipeline:
        while not pipeline.get("out", "eos"):
            pass


def test_closing_in_the_middle_of_starting_is_no_error():
    for _ in range(300):
        with gpuflow.Pipeline(f"appsrc ! gpuupload ! gpuadd value=1 ! {SINK}") as pipeline:
            pipeline.push(noise(99))
        assert pipeline.wait(0)


def test_warnings_are_pythons():
    code = "import gpuflow; gpuflow.Pipeline('videotestsrc ! gpuupload device=auto ! fakesink')"
    assert "RuntimeWarning: gpuupload0: Running on the CPU" in python(code, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}).communicate()[1]


def test_a_slow_reader_loses_nothing():
    with gpuflow.Pipeline(f"videotestsrc num-buffers=200 ! {TINY} ! gpuupload ! gpuadd ! {SINK}") as pipeline:
        frames = pipeline.arrays()
        assert not pipeline.wait(0.3)
        assert [frame.time for frame in frames] == [i / 10 for i in range(200)]
        assert pipeline.wait()


def test_unread_arrays_are_kept_and_named():
    with gpuflow.Pipeline(f"videotestsrc num-buffers=500 ! {TINY} ! gpuupload ! gpustats ! {SINK} name=out") as pipeline:
        with pytest.raises(gpuflow.Error, match="arrays of out, which nothing reads"):
            list(pipeline.reports())
        assert [frame.time for frame in pipeline.arrays()] == [i / 10 for i in range(500)]


def test_arrays_are_dropped_if_the_sink_is_told_to():
    with gpuflow.Pipeline(f"videotestsrc num-buffers=500 ! {TINY} ! gpuupload ! gpustats ! {SINK} drop=true") as pipeline:
        assert len(list(pipeline.reports())) == 500
        assert [frame.time for frame in pipeline.arrays()] == [i / 10 for i in range(492, 500)]


def test_unread_reports_are_dropped():
    with gpuflow.Pipeline(f"videotestsrc num-buffers=600 ! {TINY} ! gpuupload ! gpustats name={'n' * 65536} ! {SINK}") as pipeline:
        assert sum(1 for _ in pipeline.arrays()) == 600
        with pytest.warns(RuntimeWarning, match="dropped"):
            times = [report["time"] for report in pipeline.reports()]
    assert 200 < len(times) < 300  # 16 MiB of such names
    assert times == [i / 10 for i in range(600 - len(times), 600)]


def test_several_sinks():
    branches = " ".join(f"t. ! queue ! {SINK} name={name} drop={name == 'c'}" for name in "abc")
    with gpuflow.Pipeline(f"videotestsrc num-buffers=500 ! {TINY} ! gpuupload ! gpuadd value=1 ! tee name=t {branches}") as pipeline:
        with pytest.raises(ValueError, match="one appsink of a, b, c"):
            pipeline.arrays()
        pairs = zip(pipeline.arrays("a"), pipeline.arrays("b"), strict=True)
        assert [(a.time, b.time, a.address == b.address) for a, b in pairs] == [(i / 10, i / 10, True) for i in range(500)]


def test_a_full_pipeline_holds_the_pusher_up():
    with gpuflow.Pipeline(f"appsrc ! gpuupload ! gpuadd value=1 ! gpudownload ! {SINK}") as pipeline:
        with pytest.raises(TimeoutError, match="full"):
            for count in range(10000):
                pipeline.push(np.array([count], "int32"), timeout=0.2)
        pipeline.end()
        assert [np.from_dlpack(frame)[0] for frame in pipeline.arrays()] == list(range(1, count + 1))


@pytest.mark.parametrize("stop", ["end", "close"])
def test_no_pushing_after_the_end(stop):
    with gpuflow.Pipeline(f"appsrc ! {SINK}") as pipeline:
        assert list(pipeline.arrays(timeout=0.01)) == list(pipeline.reports(timeout=0)) == []
        getattr(pipeline, stop)()
        with pytest.raises(gpuflow.Error, match="has ended"):
            pipeline.push(noise(4))


def test_finishing_completes_a_file(tmp_path):
    description = f"audiotestsrc ! audio/x-raw,format=S16LE,channels=1 ! tee name=t ! queue ! wavenc ! filesink name=file t. ! queue ! {SINK}"
    with gpuflow.Pipeline(description, {"file": {"location": tmp_path / "a.wav"}}) as pipeline:
        heard = b"".join(np.from_dlpack(frame).tobytes() for frame in itertools.islice(pipeline.arrays(), 5))
        pipeline.finish()
    with wave.open(str(tmp_path / "a.wav")) as file:
        assert file.getnframes() * 2 < (tmp_path / "a.wav").stat().st_size
        assert file.readframes(len(heard) // 2) == heard


def test_leaving_completes_a_file(tmp_path):
    with gpuflow.Pipeline("appsrc ! identity sleep-time=1000 ! filesink name=file", {"file": {"location": tmp_path / "a"}}) as pipeline:
        for i in range(100):
            pipeline.push(np.array([i], "uint8"))
    assert (tmp_path / "a").read_bytes() == bytes(range(100))
    with pytest.raises(gpuflow.Error, match="space"), gpuflow.Pipeline("appsrc ! filesink location=/dev/full") as pipeline:
        pipeline.push(noise(4))


def test_finishing_keeps_the_unread_arrays():
    with gpuflow.Pipeline(f"appsrc max-buffers=100 ! gpuupload ! gpuadd value=1 ! gpudownload ! {SINK}") as pipeline:
        for i in range(100):
            pipeline.push(np.array([i], "int32"))
        pipeline.finish()
        assert [np.asarray(frame).item() for frame in pipeline.arrays()] == list(range(1, 101))


def test_finishing_before_a_decoder_has_started():
    path = Path(__file__).parents[1] / "watch/scene.mp4"
    with gpuflow.Pipeline("filesrc name=file ! parsebin ! fakesink", {"file": {"location": path}}) as pipeline:
        pipeline.finish()
        assert pipeline.wait(0)


def test_a_thread_that_only_pushes_is_told():
    with gpuflow.Pipeline(f"appsrc ! {SINK}") as pipeline, pytest.raises(gpuflow.Error, match="nothing reads"):
        arrays = pipeline.arrays()
        for _ in range(100):
            pipeline.push(noise(4))
    del arrays


def test_threads_push_their_own_shapes():
    shapes = [(4, 6), (6, 4), (3, 8), (8, 3)] * 1000
    with gpuflow.Pipeline(f"appsrc ! {SINK}") as pipeline, ThreadPoolExecutor(4) as threads:
        frames = pipeline.arrays()
        threads.map(lambda shape: pipeline.push(np.full(shape, shape[0], "uint8")), shapes)
        assert [frame.shape for frame in itertools.islice(frames, len(shapes)) if np.asarray(frame)[0, 0] != frame.shape[0]] == []


def test_other_threads_run_while_one_waits():
    """With so long an interval, a thread gets the GIL only when another gives it up."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with gpuflow.Pipeline(f"appsrc ! {SINK}") as pipeline, fed(pipeline, itertools.repeat(noise(4), 500)):
            assert sum(1 for _ in pipeline.arrays()) == 500
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("kind", ["arrays", "reports"])
def test_closing_ends_another_threads_loop(kind):
    pipeline = gpuflow.Pipeline(f"appsrc ! {SINK}")
    threading.Timer(0.1, pipeline.close).start()
    assert list(getattr(pipeline, kind)()) == []


@pytest.mark.parametrize("call", ["next(p.arrays('idle'))", "next(p.reports())", "p.wait()", "while True: p.push(frame, 'in')"])
def test_ctrl_c(call):
    process = python(f"""
import gpuflow, signal
from concurrent.futures import ThreadPoolExecutor
signal.signal(signal.SIGINT, signal.default_int_handler)
frame = next(gpuflow.Pipeline('videotestsrc ! video/x-raw,format=GRAY8 ! appsink').arrays())
with gpuflow.Pipeline('appsrc name=in ! appsink name=slow appsrc ! appsink name=idle') as p:
    held = ThreadPoolExecutor().submit(p.arrays, 'slow').result()
    print(flush=True)
    {call}""")
    process.stdout.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.2)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")


def test_exit_with_everything_in_use():
    process = python(f"""
import gpuflow, numpy
p = gpuflow.Pipeline('appsrc ! gpuupload ! gpuadd ! gpudownload ! {SINK}')
for _ in range(8): p.push(numpy.zeros(1 << 20, 'uint8'))
view = numpy.from_dlpack(next(p.arrays()))""")
    assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)


def test_programs():
    assert subprocess.check_output([programs.find("gpuflow-watch"), "--version"], text=True) == f"gpuflow {gpuflow.__version__}\n"
    with pytest.raises(FileNotFoundError, match="abacus"):
        programs.find("abacus")

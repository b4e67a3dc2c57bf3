"""What the tests of the scripts in pipelines/ share. They print TAP, and Meson brings their Python."""
import os
import subprocess
import sys
import tempfile
import traceback
from array import array
from pathlib import Path

PIPELINES = Path(__file__).resolve().parents[2] / "pipelines"


class Skip(Exception):
    pass


def run(*command, fails=False):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode != 0) == fails, f"{command} gave {done.returncode}: {done.stderr}"
    return done.stderr if fails else done.stdout


def script(name, *arguments, fails=False):
    return run(PIPELINES / name, *arguments, fails=fails)


def launch(description):
    run("gst-launch-1.0", "-q", *description.split())


def needs(element):
    if subprocess.run(["gst-inspect-1.0", "--exists", element], check=False).returncode:
        raise Skip(f"needs {element}")


def numbers(path, code):
    return array(code, Path(path).read_bytes())


def assert_close(actual, expected, bound):
    assert len(actual) == len(expected), f"{len(actual)} samples, not {len(expected)}"
    for index, (a, b) in enumerate(zip(actual, expected)):
        assert abs(a - b) <= bound, f"sample {index} is {a}, not {b}"


def real_data(folder):
    if not os.environ.get("GPUFLOW_TEST_DATA"):
        raise Skip("needs GPUFLOW_TEST_DATA")
    return Path(os.environ["GPUFLOW_TEST_DATA"], folder)


def run_tests(names):
    os.environ["GST_PLUGIN_PATH"] = str(Path(sys.argv[1], "plugins").resolve())
    os.environ.setdefault("GPUFLOW_DEVICE", "cpu")
    if os.environ.get("GPUFLOW_TEST_DATA"):
        os.environ["GPUFLOW_TEST_DATA"] = os.path.abspath(os.environ["GPUFLOW_TEST_DATA"])
    tests = [test for name, test in names.items() if name.startswith("test_")]
    print(f"1..{len(tests)}")
    for number, test in enumerate(tests, 1):
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            try:
                test()
                print(f"ok {number} {test.__name__}")
            except Skip as reason:
                print(f"ok {number} {test.__name__} # SKIP {reason}")
            except Exception:  # noqa: BLE001 (TAP reports it, and the next test runs)
                print(f"not ok {number} {test.__name__}", *traceback.format_exc().splitlines(), sep="\n# ")
            os.chdir("/")

#!/usr/bin/env python3
"""Runs the signal scripts in pipelines/ as a user would."""
import json
import math
import random
import select
import signal
import socket
import subprocess
import wave
from array import array
from pathlib import Path

from scripting import PIPELINES, assert_close, launch, real_data, run_tests, script


def write_wav(path, samples, rate):
    with wave.open(path, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(array("h", map(round, samples)).tobytes())


def read_wav(path):
    with wave.open(str(path)) as file:
        return file.readframes(file.getnframes())


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def times(text):
    events = lines(text)
    assert [event["event"] for event in events] == ["start", "end"] * (len(events) // 2)
    return [event["time"] for event in events]


def noise(count, level, start=0, end=0, burst=0):
    chance = random.Random(1)
    return [chance.gauss(0, burst if start <= i < end else level) for i in range(count)]


def assert_clip(path, samples, frame_size, rate, start, end, margin):
    first, last = round((start - margin) * rate), round((end + margin) * rate)
    assert read_wav(path) == samples[first * frame_size:(last + 1) * frame_size]


def test_envelope_spectrum():
    knocks = [8000 * math.exp(-(i % 96) / 12) * math.sin(i * math.pi * 0.55) + x for i, x in enumerate(noise(40000, 300))]
    write_wav("a %d.wav", knocks, 12000)
    peaks = [line["peak-frequency"][0] for line in lines(script("envelope-spectrum", "b %d.png", "a %d.wav"))]
    assert_close(peaks, [125] * 3, 12000 / 16384)
    assert Path("b %d.png").read_bytes().startswith(b"\x89PNG")
    assert '"high" is 7000 Hz' in script("envelope-spectrum", "c.png", "a %d.wav", 2000, 7000, fails=True)
    write_wav("short.wav", knocks[:999], 12000)
    assert "fewer than 16,384" in script("envelope-spectrum", "c.png", "short.wav", fails=True)
    assert not list(Path().glob("c.png*"))


def test_seismic_trigger():
    write_wav("record.wav", [9000 + x for x in noise(30000, 20, 15000, 17000, 900)], 200)
    start, end = times(script("seismic-trigger", "100% quakes", "record.wav"))
    assert_close([start, end - 512 / 200], [75, 85], 0.1)
    assert_clip("100% quakes/burst-000.wav", read_wav("record.wav"), 2, 200, start, end, 10)


def test_radio_bursts():
    samples = bytes(round(127.5 + x) for x in noise(200000, 2, 80000, 120000, 20))
    Path("radio.cu8").write_bytes(samples)
    live = subprocess.run([PIPELINES / "radio-bursts", "live", "-", "100000"], input=samples, capture_output=True, check=True)
    for folder, text in ("saved", script("radio-bursts", "saved", "radio.cu8", 100000)), ("live", live.stdout):
        start, end = times(text)
        assert_close([start, end], [0.4, 0.605], 0.001)
        assert_clip(f"{folder}/burst-000.wav", samples, 2, 100000, start, end, 0.1)


def test_spectrogram():
    write_wav("tone.wav", [9000 * math.sin(i * math.pi / 2) + x for i, x in enumerate(noise(8000, 3))], 7680)
    script("spectrogram", "tone.wav", "out.webm")
    launch("filesrc location=out.webm ! decodebin ! videoconvert ! video/x-raw,format=GRAY8 ! filesink location=frames")
    frames = Path("frames").read_bytes()
    assert len(frames) == 28 * 800 * 512
    newest = frames[-800 * 512 + 790::800]
    assert_close([newest.index(max(newest))], [255.5], 1.5)


def test_udp_sensor():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    quiet, loud = (array("h", [level * (i % 2) * (i % 3 - 1) for i in range(2400)]).tobytes() for level in (10, 1000))
    with subprocess.Popen([PIPELINES / "udp-sensor", str(port), "S16LE", "1000", "2"], stdout=subprocess.PIPE) as watcher, \
            socket.socket(type=socket.SOCK_DGRAM) as sensor:
        try:
            while not select.select([watcher.stdout], [], [], 0.1)[0]:
                sensor.sendto(quiet, ("127.0.0.1", port))
            sensor.sendto(loud, ("127.0.0.1", port))
            reports = map(json.loads, watcher.stdout)
            assert next(reports)["max"] == [0, 10]
            start = next(report for report in reports if "event" in report)
        finally:
            watcher.send_signal(signal.SIGINT)
        assert (start["event"], start["channel"], "utc" in start) == ("start", 1, True)
        assert b'"end"' in watcher.stdout.read()
    assert watcher.returncode == 0


def test_real_bearing():
    found = lines(script("envelope-spectrum", "out.png", real_data("sensor") / "bearing-inner-race.wav"))
    assert_close([line["peak-frequency"][0] for line in found], [161.7] * 13, 12000 / 16384)


def test_real_quake():
    record = real_data("sensor") / "quake.wav"
    assert_close(times(script("seismic-trigger", "out", record))[:1], [17545 / 200], 0.5)
    launch(f"filesrc location={record} ! wavparse ! gpuupload ! gpuadd value=100000 ! gpudownload ! wavenc ! filesink location=raised.wav")
    assert_close(times(script("seismic-trigger", "out", "raised.wav"))[:1], [17545 / 200], 0.5)


def test_real_doorbell():
    record = real_data("sensor") / "doorbell-868.3M-250k.cu8"
    found = times(script("radio-bursts", "out", record, 250000))
    assert_close(found, [0.295, 1.506], 0.01)
    assert_clip("out/burst-000.wav", record.read_bytes(), 2, 250000, *found, 0.1)


run_tests(globals())

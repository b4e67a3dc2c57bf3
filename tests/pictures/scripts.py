#!/usr/bin/env python3
"""Runs the imaging scripts in pipelines/ as a user would."""
import json
import random
import statistics
import struct
import zlib
from array import array
from pathlib import Path

from scripting import (
    assert_close,
    launch,
    needs,
    numbers,
    real_data,
    run_tests,
    script,
)

WIDTH, HEIGHT = 46, 30
PLACES = [(x, y) for y in range(HEIGHT) for x in range(WIDTH)]


def write_png(path, samples, width=WIDTH):
    """16-bit grey."""
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    rows = [struct.pack(f">x{width}H", *samples[i:i + width]) for i in range(0, len(samples), width)]
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIB4x", width, len(rows), 16)) +
                           chunk(b"IDAT" + zlib.compress(b"".join(rows))) + chunk(b"IEND"))


def write_tiff(path, samples, order, more_tags=()):
    """16-bit grey, in one strip."""
    data = struct.pack(f"{order}{len(samples)}H", *samples)
    tags = [(256, WIDTH), (257, HEIGHT), (258, 16), (262, 1), (273, 8), (278, HEIGHT), (279, len(data)), *more_tags]
    Path(path).write_bytes((b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(data)) + data +
                           struct.pack(order + "H", len(tags)) +
                           b"".join(struct.pack(order + "HHIH2x", tag, 3, 1, value) for tag, value in tags) + bytes(4))


def decode(path, decoder, raw_format, code):
    Path(path).rename("coded")
    launch(f"multifilesrc location=coded num-buffers=1 caps={decoder} ! videoconvert ! video/x-raw,format={raw_format} ! "
           "filesink location=decoded")
    return numbers("decoded", code)


def radiograph():
    """Writes dark.png and flat.tif. Gives a frame, its true ratios, and the mean of flat less dark."""
    chance = random.Random(1)
    dark = [chance.randrange(90, 130) for _ in PLACES]
    gain = [chance.randrange(20000, 40000) for _ in PLACES]
    signal = [chance.randrange(0, g * 5 // 4) for g in gain]
    write_png("dark.png", dark)
    write_tiff("flat.tif", [d + g for d, g in zip(dark, gain)], ">")
    return [d + s for d, s in zip(dark, signal)], [s / g for s, g in zip(signal, gain)], statistics.mean(gain)


def test_flat_field_png():
    frame, ratios, level = radiograph()
    name = 'a "b" \\c %s ! d'
    write_png(name, frame)
    script("flat-field", name + ".f32", name, "dark.png", "flat.tif")
    assert_close(numbers(name + ".f32", "f"), ratios, 1e-6)
    script("flat-field", "out.png", name, "dark.png", "flat.tif")
    assert_close(decode("out.png", "image/png ! pngdec", "GRAY16_LE", "H"), [r * level for r in ratios], 0.51)


def test_flat_field_tiff():
    needs("avdec_tiff")
    frame, ratios, level = radiograph()
    for order in "<>":
        write_tiff("in.tif", frame, order)
        script("flat-field", "out.tif", "in.tif", "dark.png", "flat.tif")
        assert_close(decode("out.tif", "image/tiff ! avdec_tiff", "GRAY16_LE", "H"), [r * level for r in ratios], 0.51)


def test_flat_field_refusals():
    frame, _, _ = radiograph()
    write_png("in.png", frame)
    write_png("small.png", [9] * 40, 8)
    write_tiff("tiled.tif", frame, ">", [(322, 16)])
    write_tiff("inverted.tif", frame, "<", [(262, 0)])
    write_tiff("colour.tif", frame, "<", [(277, 3)])
    launch("videotestsrc num-buffers=1 ! video/x-raw,format=RGB ! pngenc ! filesink location=colour.png")
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:999])
    Path("cut.tif").write_bytes(Path("flat.tif").read_bytes()[:999])
    Path("out.png").write_text("precious")
    for files, words in [("out.png in.png small.png flat.tif", ["small.png", "8x5", "46x30"]),
                         ("out.png in.png dark.png cut.tif", ["cut.tif", "cut short"]),
                         ("out.png in.png absent.tif flat.tif", ["absent.tif"]),
                         ("out.png cut.tif dark.png flat.tif", ["cut.tif", "cut short"]),
                         ("out.png tiled.tif dark.png flat.tif", ["tiles"]),
                         ("out.png inverted.tif dark.png flat.tif", ["inverting"]),
                         ("out.png colour.tif dark.png flat.tif", ["not plain grey"]),
                         ("out.png colour.png dark.png flat.tif", ["not plain grey"]),
                         ("out.png cut.png dark.png flat.tif", []),
                         ("./dark.png in.png dark.png flat.tif", ["an input too"]),
                         ("out.jpg in.png dark.png flat.tif", ["must end in"])]:
        message = script("flat-field", *files.split(), fails=True)
        assert all(word in message for word in words), message
    assert Path("out.png").read_text() == "precious" and not list(Path().glob("*partial*"))


def test_plate_medians():
    folder = real_data("image")
    needs("avdec_tiff")
    script("flat-field", "out.f32", folder / "plate.tif", folder / "dark.tif", folder / "flat.tif")
    ratios = numbers("out.f32", "f")
    beam = statistics.median(ratios[y * 600 + x] for y in range(600) for x in range(40))
    plate = statistics.median(ratios[y * 600 + x] for y in range(250, 350) for x in range(250, 350))
    assert_close([beam, plate], [1.005, 0.035], 0.0005)


def test_bayer_colour():
    """A card of one colour: grey with the measured gains, and its own colour with gains of 1."""
    def srgb(linear):
        return 255 * (1.055 * linear ** (1 / 2.4) - 0.055)

    for pattern, bits, black in [("rggb", 10, 64), ("gbrg", 16, 0), ("bggr", 8, 15)]:
        white = 2 ** bits - 1 - black
        card = {"r": round(0.2 * white), "g": round(0.4 * white), "b": round(0.25 * white)}
        mosaic = [black + card[pattern[y % 2 * 2 + x % 2]] for y in range(8) for x in range(12)]
        Path("in.raw").write_bytes(array("H" if bits > 8 else "B", mosaic).tobytes())
        arguments = ["out.png", "in.raw", "12x8", pattern + (f"{bits}le" if bits > 8 else ""), black]
        for gains, colours in [([], "ggg"), ([1, 1], "rgb")]:
            script("bayer-colour", *arguments, *gains)
            assert_close(decode("out.png", "image/png ! pngdec", "RGB", "B"),
                         [srgb(card[colour] / white) for colour in colours] * 96, 0.6)
    assert "96 bytes" in script("bayer-colour", "out.png", "in.raw", "12x7", "rggb", fails=True)


def test_depth_trigger():
    """A noisy wall with holes that come and go, and from frame 75 to 89 a box that is 300 mm nearer."""
    chance = random.Random(2)
    for index in range(130):
        hole = chance.randrange(WIDTH)
        write_png(f"frame-{index + 1:03}.png", [
            0 if abs(x - hole) < 3 else
            2000 + 5 * y + chance.randrange(20) - 300 * (75 <= index < 90 and 10 <= x < 30 and 8 <= y < 20)
            for x, y in PLACES])
    events = [json.loads(line) for line in script("depth-trigger", "out.webm", 100, "frame-%03d.png").splitlines()]
    assert [event["event"] for event in events] == ["start", "end"], events
    assert_close([event["time"] for event in events], [75 / 30, 89 / 30], 0.001)
    [box] = events[0]["regions"]
    assert_close([box[key] for key in ("x", "y", "width", "height")], [10, 8, 20, 12], 1)
    launch("filesrc location=out.webm ! decodebin ! videoconvert ! video/x-raw,format=RGBx ! filesink location=frames")
    assert Path("frames").stat().st_size == 130 * WIDTH * HEIGHT * 4
    camera = "videotestsrc num-buffers=5 pattern=white ! video/x-raw,format=GRAY16_LE"
    assert script("depth-trigger", "out.webm", 100, *camera.split()) == ""


def test_tensor():
    """Orange, twice as wide as high, fills the middle half of a square."""
    launch("videotestsrc num-buffers=3 pattern=solid-color foreground-color=0xffff8020 ! "
           "video/x-raw,format=RGB,width=64,height=32 ! pngenc ! qtmux ! filesink location=in.mov")
    script("tensor", "out.f32", "16x16", "in.mov")
    frame = [((level / 255 if 4 <= y < 12 else 0) - mean) / deviation
             for level, mean, deviation in [(255, 0.485, 0.229), (128, 0.456, 0.224), (32, 0.406, 0.225)]
             for y in range(16) for _ in range(16)]
    assert_close(numbers("out.f32", "f"), frame * 3, 1e-4)
    Path("kept.f32").write_text("kept")
    Path("junk").write_text("junk")
    script("tensor", "kept.f32", "32x32", "junk", fails=True)
    assert Path("kept.f32").read_text() == "kept"


run_tests(globals())

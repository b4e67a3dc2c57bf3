#!/usr/bin/env python3
"""Tests the fenced blocks of a Markdown page, or those under one heading, in order and in the current folder. Prints TAP.

    page.py PAGE [HEADING]

The words after a block's opening fence, which a reader does not see, say what to do. A block that nothing tests is a failure.

    sh, python          Run it. It must succeed
    ... needs=ELEMENT   The same, but skip it where GStreamer lacks ELEMENT
    ... gpu             The same, but skip it unless GPUFLOW_DEVICE names a GPU
    ... output          The block before it printed these lines, in this order. An ellipsis stands for any text
    ... file=NAME       Save it, for the blocks after it
    ... from=PATH       Its lines are in that file of the tree, in this order, whatever their indentation
    ... by=PATH         That test runs it
    text                A drawing or a listing
"""
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": ["python3", "-c"]}


class Skip(Exception):
    pass


def find_blocks(page, wanted_heading):
    heading = None
    for found in re.finditer(r"^#+ ([^\n]*)|^ *```([^\n]*)\n(.*?)^ *```$", page, re.MULTILINE | re.DOTALL):
        heading = found[1] or heading
        if not found[1] and wanted_heading in (None, heading):
            words = dict(word.partition("=")[::2] for word in found[2].split())
            yield page.count("\n", 0, found.start()) + 1, words, found[3]


def assert_has_lines(text, lines):
    rest = iter(text.splitlines())
    for line in lines.splitlines():
        pattern = ".*".join(map(re.escape, line.strip().split("…")))
        assert any(re.fullmatch(pattern, other.strip()) for other in rest), f"{line}\nis not in\n{text}"


def run(words, code):
    if "gpu" in words and os.environ.get("GPUFLOW_DEVICE", "cpu") == "cpu":
        raise Skip("needs a GPU")
    if "needs" in words and subprocess.run(["gst-inspect-1.0", "--exists", words["needs"]], check=False).returncode:
        raise Skip(f"needs {words['needs']}")
    language = next(iter(words), None)
    assert language in INTERPRETERS, f"Nothing tests this block: see {__file__}"
    done = subprocess.run(["timeout", "800", *INTERPRETERS[language], code], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", check=False)
    assert done.returncode == 0, f"{code}gave {done.returncode}:\n{done.stdout}"
    # gst-launch-1.0 succeeds despite these.
    assert not re.search("CRITICAL|-WARNING|^ERROR", done.stdout, re.MULTILINE), done.stdout
    return done.stdout


def check(words, code, printed):
    """Returns what the block printed. `printed` is that of the one before, or None if that was skipped."""
    if "by" in words:
        assert (ROOT / words["by"]).exists(), f"There is no {words['by']}"
        raise Skip(f"{words['by']} runs it")
    if "output" in words:
        if printed is None:
            raise Skip("its command did not run")
        assert_has_lines(printed, code)
    elif "from" in words:
        assert_has_lines((ROOT / words["from"]).read_text(), code)
    elif "file" in words:
        Path(words["file"]).parent.mkdir(parents=True, exist_ok=True)
        Path(words["file"]).write_text(code)
    else:
        return run(words, code)
    return ""


def main(page, heading=None):
    blocks = [block for block in find_blocks(Path(page).read_text(), heading) if list(block[1]) != ["text"]]
    assert blocks, f"{page} has no blocks to test under {heading or 'any heading'}"
    print(f"1..{len(blocks)}")
    printed, status = "", 0
    for number, (line, words, code) in enumerate(blocks, 1):
        name = f"{number} {Path(page).name}:{line}"
        try:
            printed = check(words, code, printed)
            print(f"ok {name}")
        except Skip as reason:
            printed = None
            print(f"ok {name} # SKIP {reason}")
        except AssertionError as failure:
            printed, status = None, 1
            print(f"not ok {name}", *str(failure).splitlines(), sep="\n# ")
    return status


sys.exit(main(*sys.argv[1:]))

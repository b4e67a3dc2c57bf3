"""The examples in Python and in C."""
import os
import re
import subprocess
import sys
from pathlib import Path

import gpuflow
import pytest
from gpuflow import programs

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```\n(?:```text\n(.*?)```)?", PAGE, re.DOTALL)


@pytest.mark.parametrize(("code", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_page(code, output):
    if "torch" in code:
        pytest.importorskip("torch")
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120) == output


def test_the_page_names_every_call():
    names = [name for kind in (gpuflow.Pipeline, gpuflow.Array) for name in vars(kind) if not name.startswith("_")]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", PAGE)] == []


def test_the_application_in_c():
    build = programs.find("gpuflow-watch").resolve().parents[1]
    lines = subprocess.check_output([build / "examples/gain"], text=True, timeout=120,
                                    env=os.environ | programs.environment()).splitlines()
    assert lines[1::2] == ["2 4 6 8", "10 20 30 40"]
    assert [re.findall(r'"mean":\[(.*?)\]', line) for line in lines[::2]] == [["5.0"], ["25.0"]]

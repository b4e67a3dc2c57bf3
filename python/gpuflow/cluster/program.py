"""How gpuflow-watch is run. It alone reads key files."""

import json
import os
import subprocess
from typing import Any

from gpuflow import programs


def start(*options: str, **how: Any) -> subprocess.Popen[bytes]:
    command = [str(programs.find("gpuflow-watch")), *options]
    return subprocess.Popen(command, env=os.environ | programs.environment(), **how)


def read_cameras(*options: str) -> dict[str, bytes]:
    """Each camera's line for --feed, by name. Exits as the program did if that refuses the options, and has said why."""
    with start("--export", *options, stdout=subprocess.PIPE) as process:
        lines = process.communicate()[0].splitlines(keepends=True)
    if process.returncode:
        raise SystemExit(max(process.returncode, 1))
    return {json.loads(line)["element"]: line for line in lines}


def is_file(camera: bytes) -> bool:
    return str(json.loads(camera)["uri"]).startswith("file:")

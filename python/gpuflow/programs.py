"""The programs that come with the package."""
import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).absolute().parent


def find(name: str) -> Path:
    """The path of a program, such as "gpuflow-watch"."""
    path = _PACKAGE / "tools" / name
    if not path.is_file():
        raise FileNotFoundError(f"The gpuflow package in {_PACKAGE} has no program {name!r}")
    return path


def environment() -> dict[str, str]:
    """Variables to add to a program's environment, with which GStreamer finds the package's plugin."""
    folders = [str(_PACKAGE / "plugins"), os.environ.get("GST_PLUGIN_PATH", "")]
    return {"GST_PLUGIN_PATH": os.pathsep.join(filter(None, folders))}


def watch() -> None:
    """Becomes gpuflow-watch."""
    path = str(find("gpuflow-watch"))
    os.execve(path, [path, *sys.argv[1:]], os.environ | environment())

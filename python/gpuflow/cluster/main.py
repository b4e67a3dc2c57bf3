"""The command line, signals and the exit status."""

import argparse
import importlib.util
import logging
import os
import signal
from collections.abc import Sequence

from . import program
from .output import Output, complain

DEFAULT_CPUS = 4
SECONDS_TO_STOP = 45  # more than gpuflow-watch allows itself


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gpuflow-cluster",
        description="Watches cameras on the machines of a Ray cluster, and prints what moves as lines of JSON.",
        allow_abbrev=False,
    )
    parser.add_argument("--config", required=True, metavar="FILE", help="read the cameras from a key file of gpuflow-watch")
    parser.add_argument("--clips", metavar="DIR", help="record each event to a clip in DIR, on its worker's machine")
    parser.add_argument("--address", default="auto", help="the head's HOST:PORT; auto (the default) for the cluster "
                        "that this machine is in; or local for a new one of this machine alone")
    parser.add_argument("--cpus", type=int, metavar="N", help="use no GPU, and start a worker for each N cores")
    arguments, others = parser.parse_known_args(words)
    if others:  # which are not quoted, since one may be a URI with a password
        parser.error("it takes only those options. Put cameras and settings in the key file: Ray logs the command line")
    if arguments.cpus is not None and arguments.cpus < 1:
        parser.error("--cpus needs a number of 1 or more")
    return arguments


def watch(cameras: dict[str, bytes], arguments: argparse.Namespace) -> int:
    output = Output()
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    from .shares import find_shares
    from .wall import NoWorker, Wall

    try:
        ray.init(arguments.address, include_dashboard=False, log_to_driver=False, logging_level=logging.WARNING)
    except (ConnectionError, ValueError) as error:
        complain(f"Can't join Ray. Start it with `ray start`, or give --address. {error}")
        return 1
    cpus = arguments.cpus or (0 if find_shares(0) else DEFAULT_CPUS)
    if cpus and not arguments.cpus:
        complain("Running on the CPU, since no node has a GPU")
    options = [f"--clips={os.path.abspath(arguments.clips)}"] if arguments.clips else []
    wall = Wall(cameras, cpus, options, output)
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        if not signals:
            signal.alarm(SECONDS_TO_STOP)
        signals.append(number)
        wall.is_stopping = True

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGALRM, lambda *_: os._exit(1))
    try:
        wall.run()
    except NoWorker:
        complain("No node of the cluster could start a worker")
        return 1
    finally:
        ray.shutdown()
    if output.has_error:
        return 1
    return 128 + signals[0] if signals and any(map(program.is_file, wall.unfinished.values())) else 0


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    if not importlib.util.find_spec("ray"):
        complain("It needs Ray. Install gpuflow with its extra, gpuflow[ray]")
        return 1
    clips = [] if arguments.clips is None else [f"--clips={arguments.clips}"]
    try:
        return watch(program.read_cameras(f"--config={arguments.config}", *clips), arguments)
    except KeyboardInterrupt:  # before anything is watched
        return 128 + signal.SIGINT

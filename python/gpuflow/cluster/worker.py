"""The actor, which runs one gpuflow-watch on its GPU or its share of the cores."""

import contextlib
import queue
import subprocess
import threading
from dataclasses import dataclass, field
from typing import IO

import ray

from . import program

MAX_BACKLOG = 10_000  # lines; past that, the program waits
LONGEST_WAIT = 0.5  # seconds, which is also how long new cameras or a stop may be held up


@dataclass
class News:
    gpu: str | None  # as its machine numbers it
    reports: list[bytes] = field(default_factory=list)  # the lines of stdout
    complaints: list[bytes] = field(default_factory=list)  # and of stderr
    status: int | None = None  # the program's, once all its lines are here


class Worker:
    def __init__(self, options: list[str]) -> None:
        self._gpu = next(map(str, ray.get_gpu_ids()), None)
        device = "cpu" if self._gpu is None else "cuda:0"  # Ray hides the other GPUs
        pipe = subprocess.PIPE
        # Its own session keeps Ctrl-C from it. It stops when stdin ends, so it does not outlive this process.
        self._process = program.start("--feed", f"--device={device}", *options,
                                      stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        self._lines: queue.Queue[tuple[IO[bytes], bytes]] = queue.Queue(MAX_BACKLOG)
        self._open = [self._process.stdout, self._process.stderr]
        for stream in self._open:
            threading.Thread(target=self._read, args=[stream], daemon=True).start()

    def _read(self, stream: IO[bytes]) -> None:
        for line in stream:
            if line.endswith(b"\n"):  # a crash may leave half of one
                self._lines.put((stream, line))
        self._lines.put((stream, b""))

    def exchange(self, cameras: list[bytes], stop: bool) -> News:
        """Adds `cameras` to those that it watches, and returns what has been printed since the last call."""
        feed = self._process.stdin
        assert feed
        with contextlib.suppress(BrokenPipeError):  # the status will tell
            if not feed.closed:
                feed.writelines(cameras)
                (feed.close if stop else feed.flush)()
        news = News(self._gpu)
        with contextlib.suppress(queue.Empty):
            for count in range(MAX_BACKLOG):
                stream, line = self._lines.get(block=count == 0, timeout=LONGEST_WAIT)
                if line:
                    (news.reports if stream is self._process.stdout else news.complaints).append(line)
                else:
                    self._open.remove(stream)
        if not self._open:
            news.status = self._process.wait()
        return news

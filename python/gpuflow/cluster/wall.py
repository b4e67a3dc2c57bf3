"""Keeps every camera with one live worker, and merges the workers' lines."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError

from .output import Output, complain, new_report
from .shares import Share, find_shares
from .worker import News

# In seconds.
TICK = 0.5
BETWEEN_SURVEYS = 1
TIME_TO_START = 120
REST_AFTER_FAILED_START = 30


class NoWorker(Exception):
    pass


@dataclass
class Post:
    """What is known here of one worker."""

    share: Share
    actor: Any
    began: float = field(default_factory=time.monotonic)
    call: Any = None  # the exchange that is under way
    is_ready: bool = False
    cameras: set[str] = field(default_factory=set)
    unsent: list[bytes] = field(default_factory=list)


class Wall:
    def __init__(self, cameras: dict[str, bytes], cpus: int, options: list[str], output: Output) -> None:
        self.unfinished = dict(cameras)
        self.is_stopping = False  # a signal's handler may set it
        self._cpus, self._options, self._output = cpus, options, output
        self._waiting = list(cameras)  # for a worker
        self._posts: dict[Share, Post] = {}
        self._resting: dict[Share, float] = {}  # until when
        self._next_survey = 0.0
        self._has_started = False

    def run(self) -> None:
        """Returns once all files have ended, or it was stopped, and the workers have closed their clips."""
        while self._posts or not self.is_stopping:
            if not self.is_stopping and time.monotonic() >= self._next_survey:
                self._survey()
                self._place()
            self._exchange()
            self.is_stopping |= not self.unfinished or self._output.is_closed()
            self._drop_unready()

    def _survey(self) -> None:
        """Starts a worker on each share that has none, be it of a new node or of a worker that died."""
        now = time.monotonic()
        self._next_survey = now + BETWEEN_SURVEYS
        for share in find_shares(self._cpus):
            if share not in self._posts and self._resting.get(share, 0) <= now:
                self._posts[share] = Post(share, share.start_worker(self._options))
        if not self._posts and not self._has_started:
            raise NoWorker

    def _place(self) -> None:
        """Gives each waiting camera to the worker that has fewest. It waits for those that are starting: a camera that
        crashes its program then goes to that one's successor, and does not bring down the others in turn."""
        ready = [post for post in self._posts.values() if post.is_ready]
        starting = [share for share, post in self._posts.items() if not post.is_ready and share not in self._resting]
        if starting or not ready:
            return
        for name in self._waiting:
            post = min(ready, key=lambda post: (len(post.cameras) + 1) / (post.share.cpus or 1))
            post.cameras.add(name)
            post.unsent.append(self.unfinished[name])
        self._waiting = []

    def _exchange(self) -> None:
        for post in self._posts.values():
            if post.call is None:
                post.call, post.unsent = post.actor.exchange.remote(post.unsent, self.is_stopping), []
        calls = {post.call: post for post in self._posts.values()}
        if not calls:
            time.sleep(TICK)
            return
        ray.wait(list(calls), timeout=TICK)
        for call in ray.wait(list(calls), num_returns=len(calls), timeout=0)[0]:
            post = calls[call]
            post.call = None
            try:
                news = ray.get(call)
            except RayError as error:
                self._lose(post, str(error).strip())
            else:
                self._take(post, news)

    def _take(self, post: Post, news: News) -> None:
        for line in news.complaints:
            complain(f"{post.share.node}: {line.decode(errors='replace').rstrip()}")
        for line in news.reports:
            report = json.loads(line)
            if report["event"] == "ready":
                post.is_ready = self._has_started = True
                self._resting.pop(post.share, None)
                continue
            if report["event"] == "done":
                self._on_done(post, report["element"], report["stopped"])
            self._output.write(report | {"node": post.share.node, "gpu": news.gpu})
        if news.status is None:
            return
        if self.is_stopping and not post.cameras:
            self._remove(post)
        else:
            self._lose(post, f"Its gpuflow-watch has ended with status {news.status}")

    def _on_done(self, post: Post, name: str, was_stopped: bool) -> None:
        """A camera that somebody else has stopped, as when its machine shuts down, is still to be watched."""
        if not was_stopped:
            del self.unfinished[name]
        if not was_stopped or self.is_stopping:
            post.cameras.remove(name)

    def _drop_unready(self) -> None:
        for post in [post for post in self._posts.values() if not post.is_ready]:
            if self.is_stopping:
                self._remove(post)
            elif time.monotonic() > post.began + TIME_TO_START:
                self._lose(post, f"It has not started in {TIME_TO_START} s. Does another job hold its GPU or its cores?")

    def _remove(self, post: Post) -> None:
        ray.kill(post.actor)
        del self._posts[post.share]

    def _lose(self, post: Post, reason: str) -> None:
        self._remove(post)
        node = post.share.node
        complain(f"{node}: A worker {'is lost' if post.is_ready else 'failed to start'}. {reason}")
        self._output.has_error |= self.is_stopping and bool(post.cameras)  # whose clips may not be closed
        if not post.is_ready:
            self._resting[post.share] = time.monotonic() + REST_AFTER_FAILED_START
        for name in sorted(post.cameras):
            self._output.write(new_report(name, "down", cause="worker", message="Its worker is lost") | {"node": node})
            self._waiting.append(name)

"""Runs a pipeline. It waits in short slices, between which Python sees Ctrl-C."""
from __future__ import annotations

import atexit
import json
import math
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, TypeVar

from gpuflow import _core
from gpuflow._core import Array, Error

Report = dict[str, Any]
Value = bool | int | float | str | os.PathLike[str] | Iterable["Value"]

_SLICE = 0.05  # seconds
_QUEUE = 8  # arrays, in an appsrc or an appsink with no max-buffers of its own
_PATIENCE = 1.0  # seconds, for another thread to start on an appsink that is full
_TIME_TO_START = 5.0  # seconds; a decoder that gets the end before its first frame calls that an error
_DL_CUDA = 2
_T = TypeVar("_T")

atexit.register(_core.shut_down)


class SupportsDLPack(Protocol):
    def __dlpack__(self, *, stream: Any = ...) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...


@dataclass
class _Sink:
    element: _core.Element
    readers: weakref.WeakSet[Iterator[Array]] = field(default_factory=weakref.WeakSet)
    thread: int = 0  # that last read it


@dataclass
class _Source:
    element: _core.Element
    sets_caps: bool
    next_time: float  # -inf if the appsrc stamps them itself
    lock: threading.Lock = field(default_factory=threading.Lock)  # keeps an array's caps and time with it


def _to_text(value: Value) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return f"<{','.join(map(_to_text, value))}>" if isinstance(value, Iterable) else str(value)


def _to_capsule(array: Any) -> Any:
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"A {type(array).__name__} is not an array with __dlpack__, as those of numpy, PyTorch and CuPy are")
    kind, index = array.__dlpack_device__()
    stream = _core.stream(index) if kind == _DL_CUDA else None
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # as DLPack has it, for a library from before version 1
        return array.__dlpack__(stream=stream)


def _choose(candidates: Mapping[str, _T], name: str | None, kind: str) -> _T:
    if name is None and len(candidates) == 1:
        return next(iter(candidates.values()))
    if name is not None and name in candidates:
        return candidates[name]
    if not candidates:
        raise ValueError(f"The pipeline has no {kind}")
    raise ValueError(f"Name one {kind} of {', '.join(sorted(candidates))}" + (f", not {name!r}" if name else ""))


class Pipeline:
    """A running pipeline, described as for gst-launch-1.0. Any thread may call it.

    `properties` are set before it starts, by the name of their element. Unlike the description, they need no quoting.
    """

    def __init__(self, description: str, properties: Mapping[str, Mapping[str, Value]] | None = None) -> None:
        self._pipeline = _core.parse(description)
        self._stop = weakref.finalize(self, _core.stop, self._pipeline)
        self._has_raised = False
        elements = _core.elements(self._pipeline)
        self._elements = {name: element for name, _, _, element in elements}
        self._has_outputs = any(is_sink and factory not in ("appsink", "fakesink") for _, factory, is_sink, _ in elements)
        self._sinks: dict[str, _Sink] = {}
        self._sources: dict[str, _Source] = {}
        for name, values in (properties or {}).items():
            self.set(name, **values)
        for name, factory, _, element in elements:
            if factory in ("appsink", "appsrc") and not self.get(name, "max-buffers"):
                self.set(name, max_buffers=_QUEUE)
            if factory == "appsink":
                self.set(name, wait_on_eos=False, enable_last_sample=False)
                self._sinks[name] = _Sink(element)
                _core.count_unread(element)
            if factory == "appsrc":
                self.set(name, format="time", block=False, max_bytes=0, emit_signals=False)
                start = -math.inf if self.get(name, "do-timestamp") else 0
                self._sources[name] = _Source(element, not self.get(name, "caps"), start)
        if not _core.start(self._pipeline):
            self._stop()
            raise Error(_core.failure(self._pipeline) or "The pipeline could not start")
        self._pass_on_warnings()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._has_raised |= kind is not None
        try:
            if self._has_outputs and not self._has_raised:
                self.finish()
        finally:
            self.close()

    def arrays(self, sink: str | None = None, *, timeout: float | None = None) -> Iterator[Array]:
        """An appsink's arrays, until its stream ends or none has come for `timeout` seconds. The pipeline waits for them to be read."""
        chosen = _choose(self._sinks, sink, "appsink")
        reader = self._read_arrays(chosen, timeout)
        chosen.readers.add(reader)
        chosen.thread = threading.get_ident()
        return reader

    def reports(self, *, timeout: float | None = None) -> Iterator[Report]:
        """The reports, as gpuevents would write them, until the pipeline ends or none has come for `timeout` seconds."""
        while isinstance(line := self._await(_core.take_report, self._pipeline, timeout), str):
            self._pass_on_warnings()
            yield json.loads(line)
        self._check()

    def push(self, array: SupportsDLPack | tuple[SupportsDLPack, ...], source: str | None = None, *,
             time: float | None = None, timeout: float | None = None) -> None:
        """Gives an appsrc an array, or a tuple of planes, with no copy: don't write to it afterwards.

        `time` is in seconds, and by default follows on from the last array. Raises TimeoutError if the pipeline has
        no room for `timeout` seconds.
        """
        chosen = _choose(self._sources, source, "appsrc")
        if time is not None and not 0 <= time < 2**33:
            raise ValueError(f"A time must be from 0 to 2**33 seconds, not {time}")
        if not self._await(self._wait_for_room, chosen.element, timeout):
            raise TimeoutError("The pipeline is full: read its arrays, or give its appsink drop=true")
        self._pass_on_warnings()
        if _core.wait(self._pipeline, 0):
            self._check()
            raise Error("The pipeline has ended, and takes no more arrays")
        capsules = [_to_capsule(plane) for plane in (array if isinstance(array, tuple) else (array,))]
        with chosen.lock:
            start = chosen.next_time if time is None else time
            chosen.next_time = start + _core.push(chosen.element, capsules, chosen.sets_caps, start, time is not None)

    def end(self, source: str | None = None) -> None:
        """Ends an appsrc's stream, after what has been pushed."""
        _core.end(_choose(self._sources, source, "appsrc").element)

    def get(self, element: str, name: str) -> Any:
        """A property's value."""
        return _core.get(_choose(self._elements, element, "element"), name)

    def set(self, element: str, /, **values: Value) -> None:
        """Sets properties, with _ for - in their names. gpuflow's apply from the next buffer."""
        for name, value in values.items():
            _core.set(_choose(self._elements, element, "element"), name, os.fsencode(_to_text(value)))
            if name == "caps" and element in self._sources:
                self._sources[element].sets_caps = False

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for the pipeline to end, and says whether it has."""
        is_over = self._await(_core.wait, self._pipeline, timeout)
        self._check()
        return is_over

    def finish(self) -> None:
        """Ends every source's stream, and waits until files are complete. Arrays and reports can still be read."""
        if self.wait(0):
            return
        for source in self._sources.values():
            _core.end(source.element)
        self._await(_core.wait_for_start, self._pipeline, _TIME_TO_START)
        for sink in self._sinks.values():
            if not _core.get(sink.element, "drop"):
                _core.set(sink.element, "max-buffers", b"0")  # no limit
        _core.end(self._pipeline)
        self.wait()

    def close(self) -> None:
        """Stops at once, and raises the pipeline's error if nothing has yet. Arrays stay valid."""
        self._stop()
        if not self._has_raised:
            self._check()

    def _read_arrays(self, sink: _Sink, timeout: float | None) -> Iterator[Array]:
        while not _core.failure(self._pipeline):
            sink.thread = threading.get_ident()
            array = self._await(_core.pull, sink.element, timeout)
            if isinstance(array, bool):
                break
            yield array
        # What came before an error is good, but another branch may run on for ever.
        if _core.failure(self._pipeline):
            for _ in range(min(_core.count_unread(sink.element), _core.get(sink.element, "max-buffers") or sys.maxsize)):
                if not isinstance(array := _core.pull(sink.element, 0), bool):
                    yield array
        self._check()

    def _await(self, take: Callable[[_core.Element, float], _T], element: _core.Element, timeout: float | None) -> _T:
        """Calls `take` until it gives something, the pipeline fails, or the time is up."""
        left = math.inf if timeout is None else max(timeout, 0)
        held_up = 0.0
        while not (result := take(element, min(left, _SLICE))):
            self._pass_on_warnings()
            name = self._find_unread_sink()
            if (held_up := held_up + _SLICE if name else 0) > _PATIENCE:
                raise Error(f"The pipeline waits for the arrays of {name}, which nothing reads: "
                            "read them, give it drop=true, or put a fakesink in its place")
            if (left := left - _SLICE) <= 0:
                break
            if _core.failure(self._pipeline):
                left = 0
        return result

    def _wait_for_room(self, source: _core.Element, seconds: float) -> bool:
        return _core.wait_for_room(source, seconds) or _core.wait(self._pipeline, 0)

    def _find_unread_sink(self) -> str | None:
        """The name of one that holds its stream up, and that no other thread reads."""
        return next((name for name, sink in self._sinks.items()
                     if (not sink.readers or sink.thread == threading.get_ident()) and not self.get(name, "drop")
                     and _core.count_unread(sink.element) > self.get(name, "max-buffers") > 0), None)

    def _pass_on_warnings(self) -> None:
        while warning := _core.take_warning(self._pipeline):
            warnings.warn(warning, RuntimeWarning, stacklevel=3)

    def _check(self) -> None:
        self._pass_on_warnings()
        if failure := _core.failure(self._pipeline):
            self._has_raised = True
            raise Error(failure)

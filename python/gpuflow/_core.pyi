"""The module in C. Each call that waits lets go of the GIL, and gives up after `seconds`."""

from typing import Any, final, type_check_only

version: str

class Error(RuntimeError): ...

@final
class Array:
    """Samples that never change. Give them to from_dlpack() of PyTorch, CuPy or numpy."""

    @property
    def shape(self) -> tuple[int, ...] | None:
        """None if its planes make no one tensor, as NV12's don't."""

    @property
    def dtype(self) -> str:
        """As numpy names it."""

    @property
    def device(self) -> str:
        """Either cpu or cuda:N."""

    @property
    def address(self) -> int:
        """Of the first sample."""

    @property
    def time(self) -> float | None:
        """The stream time in seconds, as in reports."""

    @property
    def caps(self) -> str: ...
    @property
    def planes(self) -> tuple[Array, ...]: ...
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@type_check_only
class Element: ...

def parse(description: str, /) -> Element: ...
def elements(pipeline: Element, /) -> list[tuple[str, str, bool, Element]]:
    """Each after its name, its factory's, and whether it is a sink."""

def start(pipeline: Element, /) -> bool: ...
def wait_for_start(pipeline: Element, seconds: float, /) -> bool: ...
def stop(pipeline: Element, /) -> None: ...
def end(element: Element, /) -> None:
    """Ends the stream of a source, or of all a pipeline's. But for an appsrc, that waits while the stream is held up."""

def wait(pipeline: Element, seconds: float, /) -> bool:
    """Whether it is over: it has ended, failed or stopped."""

def take_report(pipeline: Element, seconds: float, /) -> str | bool:
    """JSON, or else whether the pipeline is over."""

def take_warning(pipeline: Element, /) -> str | None: ...
def failure(pipeline: Element, /) -> str | None: ...
def get(element: Element, name: str, /) -> Any: ...
def set(element: Element, name: str, text: bytes, /) -> None: ...
def count_unread(sink: Element, /) -> int:
    """The buffers that have reached it since the first such call, less those pulled."""

def pull(sink: Element, seconds: float, /) -> Array | bool:
    """An array, or else whether the sink's stream is over."""

def stream(gpu: int, /) -> int:
    """The CUDA stream that push() waits for."""

def wait_for_room(source: Element, seconds: float, /) -> bool: ...
def push(source: Element, capsules: list[Any], sets_caps: bool, time: float, is_given: bool, /) -> float:
    """Gives the duration, or 0 if that is unknown. Then `time` counts only if it `is_given`. A negative time is none."""

def shut_down() -> None:
    """Before the process exits."""

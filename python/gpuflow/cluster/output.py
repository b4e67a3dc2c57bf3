"""The one stream of JSON lines."""

import datetime
import json
import os
import select
import sys
from typing import Any


def complain(text: str) -> None:
    print(f"gpuflow-cluster: {text}", file=sys.stderr)


def new_report(camera: str, event: str, **members: Any) -> dict[str, Any]:
    utc = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {"element": camera, "event": event, **members, "utc": utc}


class Output:
    """Takes stdout for itself. What Ray prints there goes to stderr from then on."""

    def __init__(self) -> None:
        self._fd = os.dup(1)
        os.dup2(2, 1)
        self._poll = select.poll()
        self._poll.register(self._fd, 0)
        self._has_failed_to_write = False
        self.has_error = False

    def is_closed(self) -> bool:
        """The next write, which would tell too, may be hours away."""
        return self._has_failed_to_write or bool(self._poll.poll(0))

    def write(self, report: dict[str, Any]) -> None:
        self.has_error |= report["event"] == "error"
        line = json.dumps(report, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        try:
            while line and not self._has_failed_to_write:
                line = line[os.write(self._fd, line) :]
        except OSError as error:
            self._has_failed_to_write = True
            if not isinstance(error, BrokenPipeError):
                self.has_error = True
                complain(f"Can't write the events to stdout: {error.strerror}")

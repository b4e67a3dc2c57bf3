"""The streams that the benchmarks send, and the steps that several of them time."""
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

VIDEO = ["GRAY8", "GRAY16_LE", "GRAY16_BE", "NV12", "I420", "YUY2", "P010_10LE", "RGB", "BGRx", "RGBA64_LE"]
BAYER = ["rggb", "rggb12le"]
TENSORS = ["int8", "int16", "int32", "float32", "float64"]
# A signal's type, and after the x its channels. With a p they are not interleaved.
SIGNALS = [*(f"{name}x128" for name in ["S8", "U8", "S16LE", "U16LE", "S24LE", "S32LE", "U32LE", "F32LE", "F64LE"]),
           "F32LEx1", "F32LEx3", "F32LEx4096", "F32LEx128p"]
FORMATS = VIDEO + BAYER + TENSORS + SIGNALS

SENSOR = "gpumultiply factor=2.5 ! gpuadd value=0.1 ! gpuabs ! gpuchangedetect threshold=0.5"
GAINS = " ! ".join(f"gpumultiply factor={factor}" for factor in (1.25, 0.75, 1.5, 0.5))
MOTION = ("gpublur method=box ! gpuchangedetect method=average threshold=25 rate=0.02 report=none ! "
          "gpumorphology operation=dilate")
COUNT = "gpustats interval=1 ! gpuevents"


@dataclass(frozen=True)
class Stream:
    """A signal's buffer has as many samples as an image of that size."""

    format: str
    width: int = 1920
    height: int = 1080

    @property
    def channels(self) -> int:
        """0 for an image."""
        name, _, channels = self.format.partition("x")
        return int(channels.rstrip("p")) if name != "BGR" and channels else 0

    @property
    def frames(self) -> int:
        return max(1, self.width * self.height // self.channels) if self.channels else 0

    def caps(self, memory: str = "") -> str:
        feature = {"device": "(memory:GpuflowMemory)", "cuda": "(memory:CUDAMemory)"}.get(memory, "")
        if self.channels:
            layout = "non-interleaved" if self.format.endswith("p") else "interleaved"
            return (f"audio/x-raw{feature},format={self.format.partition('x')[0]},layout={layout},rate=51200,"
                    f"channels={self.channels},channel-mask=(bitmask)0")
        if self.format in TENSORS:
            return (f"other/tensors{feature},format=static,num_tensors=1,types={self.format},"
                    f"dimensions=(string){self.width}:{self.height},framerate=30/1")
        kind = "bayer" if self.format in BAYER else "raw"
        return f"video/x-{kind}{feature},format={self.format},width={self.width},height={self.height},framerate=30/1"

    def source(self, memory: str, period_us: int = 0) -> str:
        """`memory` is one of freesrc's, or "cuda" for a pool of GStreamer's CUDA memory."""
        return (f"freesrc memory={'pool' if memory == 'cuda' else memory} frames={self.frames} period-us={period_us} ! "
                f"{self.caps(memory)}")

    def calibration(self, folder: Path) -> str:
        """The properties of gpucalibrate for this size."""
        paths = [folder / f"{name}-{self.width}x{self.height}.tif" for name in ("dark", "flat")]
        for path, low in zip(paths, (10, 150)):
            if not path.exists():
                noise = np.random.default_rng(low).integers(low, low + 50, (self.height, self.width), np.uint16)
                cv2.imwrite(str(path), noise, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        return f"dark={paths[0]} flat={paths[1]}"

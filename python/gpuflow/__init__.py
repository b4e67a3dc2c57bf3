"""GStreamer pipelines on an NVIDIA GPU or the CPU, with arrays in and out by DLPack."""
from gpuflow._core import Array, Error, version
from gpuflow.pipeline import Pipeline, Report, SupportsDLPack

__all__ = ["Array", "Error", "Pipeline", "Report", "SupportsDLPack"]
__version__ = version

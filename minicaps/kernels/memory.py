"""`release()` hands the memory that the kernels keep for reuse back to the system."""

from minicaps.kernels.runtime.memory import release

__all__ = ["release"]

"""Detection over many files: on all cores or a Dask cluster, in order, in bounded memory."""

from hogscan.batch.stills import Failure, detect_batch

__all__ = ["Failure", "detect_batch"]

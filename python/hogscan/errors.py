"""The errors that bad files and data raise. A bad argument is a plain ValueError or TypeError."""


class HogscanError(ValueError):
    """Input that hogscan cannot use. The message names the file or value, and the cause."""


class ImageError(HogscanError):
    """An image file or array that cannot be read."""


class VideoError(HogscanError):
    """A video that cannot be read or written."""


class DatasetError(HogscanError):
    """Annotations that cannot be read, or that cannot serve the purpose asked of them."""


class ModelError(HogscanError):
    """A model that is unknown, broken, or from a later release."""


# FileNotFoundError comes first among the bases, or Dask cannot unpickle these.
class ImageNotFoundError(FileNotFoundError, ImageError):
    """An image file that does not exist."""


class VideoNotFoundError(FileNotFoundError, VideoError):
    """A video file that does not exist."""


class DatasetNotFoundError(FileNotFoundError, DatasetError):
    """A file or folder of annotations that does not exist."""


class ModelNotFoundError(FileNotFoundError, ModelError):
    """A model file that does not exist."""

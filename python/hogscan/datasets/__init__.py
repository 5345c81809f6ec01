"""Labelled images and video, from the annotation formats that users already have."""

from hogscan.datasets.dataset import Dataset
from hogscan.datasets.loading import as_dataset, load_dataset
from hogscan.datasets.sample import ANY_LABEL, Clip, Sample

__all__ = ["ANY_LABEL", "Clip", "Dataset", "Sample", "as_dataset", "load_dataset"]

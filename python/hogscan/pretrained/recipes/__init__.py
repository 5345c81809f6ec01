"""The seeded program that makes each bundled model: `python -m hogscan.pretrained.recipes NAME`.

The module for a model has its name, with underscores, and `build(data_folder) -> Detector`.
"""

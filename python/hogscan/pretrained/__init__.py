"""The bundled models. `recipes` holds the seeded program that makes each."""

from pathlib import Path

from hogscan.errors import ModelError

FOLDER = Path(__file__).parent
SUFFIX = ".hogscan"


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob(f"*{SUFFIX}"))


def path_of(name: str) -> Path:
    if name not in names():
        raise ModelError(f"no bundled model is called {name!r}; there are {', '.join(names())}")
    return FOLDER / f"{name}{SUFFIX}"

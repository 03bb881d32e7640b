"""The models that come with twinlang."""

from pathlib import Path

from twinlang.errors import ModelError
from twinlang.language.mistakes import did_you_mean


def shipped(folder: str) -> Path:
    """`grammars` or `models`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def names() -> list[str]:
    return sorted(path.stem for path in shipped("models").glob("*.twin"))


def text(name: str) -> str:
    if name not in names():
        raise ModelError(not_found(name))
    return (shipped("models") / f"{name}.twin").read_text(encoding="utf-8")


def label(name: str) -> str:
    """What messages call a library file."""
    return f"<library>/{name}.twin"


def summary(name: str) -> str:
    """The first line of the model's opening comment."""
    return text(name).partition("\n")[0].removeprefix("#").strip()


def not_found(name: str) -> str:
    return f"the library has no model `{name}`.{did_you_mean(name, names())} `twinlang models` lists the library."

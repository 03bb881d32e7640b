import ast
import re
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import twinlang
from twinlang.estimators.factory import method_named
from twinlang.estimators.interface import Estimator
from twinlang.estimators.registry import ESTIMATORS

ORDER = """pedigree language algebra data observed optimise estimators search identification simulation fitting
summaries export inference description teaching studies scan report api classroom editor cli"""


def test_imports_go_one_way():
    layers, root = ORDER.split(), Path(twinlang.__file__).parent
    assert {path.parent.name for path in root.glob("*/__init__.py")} == set(layers)
    upward = [
        (str(path.relative_to(root)), other)
        for place, layer in enumerate(layers)
        for path in (root / layer).rglob("*.py")
        for other in re.findall(r"^\s*(?:from|import) twinlang\.(\w+)", path.read_text("utf-8"), re.M)
        if other in layers[place + 1 :]
    ]
    assert upward == []


TYPE_ONLY_CIRCLE = ("twinlang.algebra.factors", "twinlang.algebra.generations.mating")
"""Factors hold their population at equilibrium, which is derived from the factors as declared. Only the annotation
points back."""


@cache
def modules():
    root = Path(twinlang.__file__).parent
    paths = (path for path in root.rglob("*.py") if path.name != "__init__.py")
    return {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): ast.parse(path.read_bytes()) for path in paths
    }


def imports_of(tree):
    """Wherever they stand: inside a function, or under TYPE_CHECKING."""
    named = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            named |= {node.module, *(f"{node.module}.{each.name}" for each in node.names)}
        elif isinstance(node, ast.Import):
            named |= {each.name for each in node.names}
    return named & modules().keys()


def test_no_modules_import_each_other_in_a_circle():
    imports = {name: imports_of(tree) - {name} for name, tree in modules().items()}
    imports[TYPE_ONLY_CIRCLE[0]].remove(TYPE_ONLY_CIRCLE[1])
    assert set(TopologicalSorter(imports).static_order()) == set(imports)  # which raises on a circle, and names it


def test_only_the_estimators_know_which_one_is_at_work():
    for name in ESTIMATORS:
        method_named(name)
    classes, waiting = set(), [Estimator]
    while waiting:
        subclasses = waiting.pop().__subclasses__()
        classes |= {each.__name__ for each in subclasses}
        waiting += subclasses
    asking = [
        (name, ast.unparse(node))
        for name, tree in modules().items()
        if not name.startswith("twinlang.estimators.")
        for node in ast.walk(tree)
        if (isinstance(node, ast.alias) and node.name in classes)
        or (
            isinstance(node, ast.Compare)
            and any(isinstance(each, ast.Constant) and each.value in ESTIMATORS for each in ast.walk(node))
        )
    ]
    assert asking == []


def test_a_public_class_name_means_one_thing():
    names = Counter(node.name for tree in modules().values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []

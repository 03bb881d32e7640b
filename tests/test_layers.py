import re
from pathlib import Path

import twinlang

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

"""Whether each covariate is a number or a label, judged from how the model uses it."""

from collections import defaultdict
from collections.abc import Sequence

from twinlang.language import expressions as ex
from twinlang.language.mistakes import Mistake
from twinlang.language.outline import Outline
from twinlang.language.spec import Covariate
from twinlang.language.statements import Assignment
from twinlang.language.traversal import subject, walk


def describe_covariates(outline: Outline, lines: Sequence[Assignment]) -> tuple[dict[str, Covariate], list[Mistake]]:
    declared = outline.declarations("covariate")
    as_number: dict[str, ex.Name] = {}
    levels: defaultdict[str, list[str]] = defaultdict(list)
    as_label: set[int] = set()
    for node in walk(*(side for line in lines for side in line.expressions)) if declared else ():
        if isinstance(node, ex.LevelComparison) and not isinstance(node.right, ex.Number):
            left = subject(node.left)
            as_label |= {id(left), id(subject(node.right))}
            if isinstance(left, ex.Name) and isinstance(node.right, ex.Text):
                levels[left.name].append(node.right.value)
        elif isinstance(node, ex.Name) and id(node) not in as_label:
            as_number.setdefault(node.name, node)
    covariates = {
        d.name: Covariate(
            d.name, d.per_family, d.name in as_number, d.levels or tuple(dict.fromkeys(levels[d.name])), bool(d.levels)
        )
        for d in declared
    }
    mistakes = [
        Mistake(
            as_number[c.name].span,
            f"`{c.name}` is used as a number here, but "
            f"{'is declared with levels' if c.closed else 'is compared with text elsewhere'}. "
            f'Use it one way: `({c.name} == "{c.levels[0]}")` is 0 or 1.',
        )
        for c in covariates.values()
        if c.numeric and c.levels
    ]
    return covariates, mistakes

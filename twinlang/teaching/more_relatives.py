"""Relatives who might identify a model that has a pedigree, each as the lines that add them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from twinlang.language.spec import Spec
from twinlang.teaching.proposals import Cure, listed, unused_name


def more_relatives(spec: Spec) -> Iterator[Cure]:
    """Those who are easiest to find come first. All are relatives of the first members who have parents."""
    pedigree = spec.pedigrees[spec.groups[0]]
    people, children = pedigree.people, sorted(child for child in pedigree.parents if child < len(spec.members))
    if not children:
        return
    father, mother = (people[parent] for parent in pedigree.parents[children[0]])
    siblings = [people[child] for child in children if pedigree.parents[child] == pedigree.parents[children[0]]][:2]
    first, parents = siblings[0], _parents_lines(spec, "parents")

    def cure(title: str, members: list[str], *lines: str) -> Cure:
        return Cure("relative", title, (f"members {', '.join([*spec.members, *members])}", *lines))

    if unobserved := [name for name in (father, mother) if name not in spec.members]:
        yield cure(f"Observe the parents of {first}", unobserved)
    sibling = unused_name(spec, "sib")
    yield cure(f"Add a sibling of {first}", [sibling], *parents, f"parents {father}, {mother} of {sibling}")
    married = {people[mate] for each in spec.pedigrees.values() for couple in each.couples for mate in couple}
    if single := [name for name in siblings if name not in married]:
        spouses, offspring = ([unused_name(spec, f"{stem}_{name}") for name in single] for stem in ("spouse", "child"))
        lines = [f"parents {a}, {b} of {c}" for a, b, c in zip(single, spouses, offspring, strict=True)]
        yield cure(f"Add a spouse and a child of {listed(single)}", [*spouses, *offspring], *parents, *lines)
    half, other = unused_name(spec, "half_sib"), unused_name(spec, "other_father")
    lines = [f"unobserved {other}", *parents, f"parents {other}, {mother} of {half}"]
    yield cure(f"Add a maternal half sibling of {first}", [half], *lines)
    adoptee = unused_name(spec, "adoptee")
    lines = [*_parents_lines(spec, "adoptive parents"), f"adoptive parents {father}, {mother} of {adoptee}"]
    yield cure(f"Add an adopted sibling of {first}", [adoptee], *lines)


def _parents_lines(spec: Spec, keyword: str) -> list[str]:
    """The model's own. A file that adds such a line must repeat them, since its lines replace the used file's."""
    groups_of = defaultdict(list)
    for group, pedigree in spec.pedigrees.items():
        adoptive = {
            child: couple for child, couple in pedigree.rearing.items() if pedigree.parents.get(child) != couple
        }
        for child, couple in (pedigree.parents if keyword == "parents" else adoptive).items():
            groups_of[", ".join(pedigree.people[parent] for parent in couple), pedigree.people[child]].append(group)
    children = defaultdict(list)
    for (names, name), groups in groups_of.items():
        children[names, f" in {', '.join(groups)}" if len(groups) < len(spec.groups) else ""].append(name)
    return [f"{keyword} {names} of {', '.join(each)}{where}" for (names, where), each in children.items()]

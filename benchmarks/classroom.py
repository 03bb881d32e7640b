"""The CPU time in which `twinlang play` redraws each lesson: after an edit, and after a slider has moved."""

import time
from pathlib import Path

from twinlang.classroom.lessons import LESSONS
from twinlang.classroom.workbench import Workbench
from twinlang.report.document import render
from twinlang.report.figures import picture
from twinlang.report.short_check import short_blocks


def edit(lesson):
    bench = Workbench(lesson.text, "model", Path())
    render([*short_blocks(bench.check), *bench.model.explain().blocks()], "html")
    bench.model.diagram().to_bytes("svg")
    return bench, {name: slider.value for name, slider in bench.sliders(lesson.values).items()}


def ridge(bench, values):
    picture(bench.at(values).ridge().figure(), "svg")


if __name__ == "__main__":
    ridge(*edit(next(iter(LESSONS.values()))))  # the imports are paid once
    print(f"{'seconds':32}{'all but the ridge':>18}{'ridge':>8}{'slider':>8}")
    for title, lesson in LESSONS.items():
        start = time.process_time()
        state = edit(lesson)
        edited = time.process_time()
        ridge(*state)
        drawn = time.process_time()
        ridge(*state)
        print(f"{title:32}{edited - start:18.2f}{drawn - edited:8.2f}{time.process_time() - drawn:8.2f}")

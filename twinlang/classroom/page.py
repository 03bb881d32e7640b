"""The page, on Shiny: an editor and sliders on the left, and what follows from them on the right."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path

from shiny import App, Inputs, Outputs, Session, reactive, render, req, ui

from twinlang.classroom.lessons import LESSONS, Lesson, from_library
from twinlang.classroom.workbench import Slider, Workbench
from twinlang.errors import TwinlangError
from twinlang.report.checks import detailed_blocks
from twinlang.report.document import Block, Paragraph
from twinlang.report.document import render as render_blocks
from twinlang.report.figures import picture
from twinlang.report.short_check import short_blocks

_SEND_AS_TYPED = """
let waiting;
document.addEventListener("input", (event) => {
  if (!event.target.closest("#text")) return;
  clearTimeout(waiting);
  waiting = setTimeout(() => Shiny.setInputValue("text", event.target.value), 200);
});
"""
"""Shiny's editor would send its text only when it loses the focus."""
_STYLE = """
h3 { font-size: 1rem; font-weight: 600; margin: 0.8rem 0 0.3rem; }
p { margin-bottom: 0.5rem; }
td, th { padding: 0 0.6rem; }
img { display: block; margin: auto; max-width: 100%; max-height: 24rem; }
pre { margin-bottom: 0.5rem; padding: 0.4rem 0.6rem; background: #f5f6f7; }
.problem { color: #a4262c; background: #fdf3f4; white-space: pre-wrap; }
#sliders { display: grid; grid-template-columns: 1fr 1fr; gap: 0 1rem; }
#sliders .shiny-input-container { margin-bottom: 0; }
"""
_FAMILIES = ("200", "1000", "2000", "10000", "100000")


def make_app(own: Mapping[str, Lesson], folder: Path) -> App:
    """`own` has the user's model, if one was named. A typed model may use the files in `folder`."""
    groups = {"Your model": own, "The course": LESSONS, "The library": from_library()}
    lessons = {f"{group}/{name}": lesson for group, some in groups.items() for name, lesson in some.items()}
    choices = {group: {f"{group}/{name}": name for name in some} for group, some in groups.items() if some}

    def server(input: Inputs, output: Outputs, session: Session) -> None:
        _serve(input, lessons, folder)

    return App(_layout(choices, next(iter(lessons.values()))), server)


def _layout(choices: Mapping[str, Mapping[str, str]], first: Lesson) -> ui.Tag:
    controls = ui.sidebar(
        ui.input_select("lesson", None, choices, width="100%"),
        ui.output_text("task"),
        ui.input_code_editor("text", None, first.text, line_numbers=True, height="17rem", fill=False),
        ui.output_ui("errors"),
        ui.output_ui("sliders"),
        ui.input_radio_buttons("families", "Families", _FAMILIES, selected="10000", inline=True),
        ui.input_action_button("fit", "Simulate and fit", class_="btn-primary"),
        width="30rem",
    )
    results = ui.navset_card_underline(
        ui.nav_panel("Ridge", ui.output_ui("ridge")),
        ui.nav_panel("Formulas", ui.layout_columns(ui.output_ui("formulas"), ui.output_ui("numbers"))),
        ui.nav_panel("Precision", ui.output_ui("precision")),
        ui.nav_panel("Fit", ui.output_ui("fitted")),
        ui.nav_panel("Details", ui.output_ui("details")),
        id="tab",
    )
    return ui.page_sidebar(
        controls,
        ui.head_content(
            ui.tags.link(rel="icon", href="data:,"),
            ui.tags.script(ui.HTML(_SEND_AS_TYPED)),
            ui.tags.style(ui.HTML(_STYLE)),
        ),
        ui.layout_columns(
            ui.card(ui.output_ui("verdict_here"), ui.output_ui("verdict"), max_height="27rem", fill=False),
            ui.card(ui.output_ui("diagram"), max_height="27rem", fill=False),
            fill=False,
            class_="mb-3",
        ),
        results,
        window_title="twinlang play",
    )


def _html(blocks: Iterable[Block]) -> ui.Tag:
    return ui.div(ui.HTML(render_blocks(blocks, "html")))


def _image(svg: bytes, description: str) -> ui.Tag:
    return ui.img(src=f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", alt=description)


def _or_message(make: Callable[[], ui.TagChild]) -> Callable[[], ui.TagChild]:
    @wraps(make)
    def shown() -> ui.TagChild:
        try:
            return make()
        except TwinlangError as error:
            return ui.pre(str(error), class_="problem")

    return shown


def _serve(input: Inputs, lessons: Mapping[str, Lesson], folder: Path) -> None:
    """One browser tab's session. Shiny reruns each function when something that it has read changes."""
    text = reactive.value("")
    wanted: dict[str, float] = {}
    made = drawn = 0

    @reactive.effect(priority=1)
    def take_typed_text() -> None:
        typed = input.text()
        with reactive.isolate():
            if typed != text():
                text.set(typed)

    @reactive.effect(priority=2)
    @reactive.event(input.lesson)
    def open_lesson() -> None:
        lesson = lessons[input.lesson()]
        wanted.clear()
        wanted.update(lesson.values)
        text.set(lesson.text)
        ui.update_code_editor("text", value=lesson.text)

    @reactive.calc
    def compiled() -> Workbench | TwinlangError:
        try:
            return Workbench(text(), "model", folder)
        except TwinlangError as error:
            return error

    def bench() -> Workbench:
        """While the text has an error, nothing is shown that an earlier text gave."""
        found = compiled()
        req(isinstance(found, Workbench))
        assert isinstance(found, Workbench)
        return found

    @reactive.calc
    def controls() -> dict[str, tuple[str, Slider]]:
        """Each set of sliders has new ids, so that no value is read from one that is gone."""
        nonlocal made
        made += 1
        input.lesson()
        sliders = bench().sliders(wanted)
        return {name: (f"slider_{made}_{place}", each) for place, (name, each) in enumerate(sliders.items())}

    position = reactive.value[dict[str, float]]({})

    @reactive.effect(priority=1)
    def read_sliders() -> None:
        """A slider reports itself when it appears, and that must not redraw everything."""
        try:
            now = {name: float(input[id]() if id in input else each.value) for name, (id, each) in controls().items()}
        except TwinlangError:
            return  # the sliders' place shows it
        wanted.update(now)
        with reactive.isolate():
            if now != position():
                position.set(now)

    def families() -> int:
        return int(input.families())

    @render.text
    def task() -> str:
        return lessons[input.lesson()].task

    @render.ui
    def errors() -> ui.TagChild:
        found = compiled()
        messages = found.check.warnings if isinstance(found, Workbench) else [str(found)]
        return ui.TagList(*(ui.pre(message, class_="problem") for message in messages))

    @render.ui
    @_or_message
    def sliders() -> ui.TagChild:
        return ui.TagList(*(ui.input_slider(id, name, *each, step=0.01) for name, (id, each) in controls().items()))

    @render.ui
    @_or_message
    def verdict() -> ui.TagChild:
        return _html(short_blocks(bench().check))

    @render.ui
    @_or_message
    def verdict_here() -> ui.TagChild:
        here = bench().at(position())
        if here.identified == bench().check.identified:
            return None
        return ui.div(_html(here.blocks()), class_="alert alert-warning")

    @render.ui
    @_or_message
    def diagram() -> ui.TagChild:
        return _image(bench().model.diagram().to_bytes("svg"), "The path diagram")

    @render.ui
    @_or_message
    def ridge() -> ui.TagChild:
        nonlocal drawn
        current, values, count = bench(), position(), families()
        drawn += 1
        if drawn % 2:  # it is the slowest, so the rest of the page is sent first
            reactive.invalidate_later(0)
            req(False, cancel_output="progress")
        return _image(picture(current.at(values).ridge(families=count).figure(), "svg"), "The ridge")

    @render.ui
    @_or_message
    def formulas() -> ui.TagChild:
        return _html(bench().model.explain().blocks())

    @render.ui
    @_or_message
    def numbers() -> ui.TagChild:
        return _html(bench().moments(position()))

    @render.ui
    @_or_message
    def precision() -> ui.TagChild:
        here = bench().at(position(), families())
        return _html([*here.blocks(), *map(Paragraph, here.warnings)])

    @render.ui
    @_or_message
    def details() -> ui.TagChild:
        return _html(detailed_blocks(bench().check))

    fitted_for = reactive.value[tuple[object, ...]](())

    @reactive.effect
    @reactive.event(input.fit)
    def ask_for_fit() -> None:
        fitted_for.set((text(), position(), families(), input.fit()))
        ui.update_navset("tab", selected="Fit")

    @render.ui
    @_or_message
    def fitted() -> ui.TagChild:
        if fitted_for()[:3] != (text(), position(), families()):
            return ui.p("Press “Simulate and fit” to draw a sample at the sliders' values, and fit the model to it.")
        with reactive.isolate():
            return _html(bench().simulate_and_fit(position(), families(), seed=int(input.fit())))

"""`twinlang play` as a process of its own on 127.0.0.1: its guards, and the page in headless Chromium."""

import re
import shutil
import subprocess
import sys
from http.client import HTTPConnection

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from twinlang import ModelError
from twinlang.classroom.lessons import LESSONS
from twinlang.classroom.workbench import Workbench
from twinlang.cli.main import main

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OTHER_SITE = "other.invalid"  # only ever the value of a header


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    model = tmp_path_factory.mktemp("class") / "mine.twin"
    model.write_text("use ae\n")
    command = [sys.executable, "-m", "twinlang", "play", str(model), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1])
        finally:
            server.terminate()


def status(port, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", "/", headers={name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse().status


def test_only_the_pages_own_requests_are_answered(port):
    assert status(port) == status(port, Host=f"localhost:{port}") == 200
    assert status(port, Host=f"{OTHER_SITE}:{port}") == status(port, Origin=f"http://{OTHER_SITE}") == 403
    assert status(port, Sec_Fetch_Site="cross-site") == status(port, Origin="null") == 403
    address = f"ws://127.0.0.1:{port}/websocket/"
    with connect(address, origin=f"http://127.0.0.1:{port}", proxy=None) as own:
        assert "config" in own.recv(60)
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin=f"http://{OTHER_SITE}", proxy=None).close()


def test_a_port_in_use_is_a_message(port, capsys):
    assert main(["play", "--no-browser", "--port", str(port)]) == 2 and "Name another" in capsys.readouterr().err


def test_a_typed_model_reads_only_models_in_its_own_folder(tmp_path):
    folder = tmp_path / "class"
    folder.mkdir()
    for path in (tmp_path / "outside.twin", folder / "inside.twin", folder / "notes.txt"):
        path.write_text("use ae\n")
    (folder / "link.twin").symlink_to(tmp_path / "outside.twin")
    (folder / "relay.twin").write_text('use "../outside.twin"\n')
    assert Workbench('use "inside.twin"', "model", folder).check.identified
    for name in (
        "../outside.twin",
        "../absent.twin",
        tmp_path / "outside.twin",
        "link.twin",
        "relay.twin",
        "notes.txt",
    ):
        with pytest.raises(ModelError, match="its own folder"):
            Workbench(f'use "{name}"', "model", folder)


@pytest.mark.parametrize("title", LESSONS)
def test_a_lesson_starts_at_its_values(title, tmp_path):
    lesson = LESSONS[title]
    bench = Workbench(lesson.text, "model", tmp_path)
    values = {name: slider.value for name, slider in bench.sliders(lesson.values).items()}
    assert values.items() <= lesson.values.items() and bench.at(values).identified == bench.check.identified


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_class_in_the_browser(port):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the extra `browser`")
    playwright.expect.set_options(timeout=60_000)
    address, expect = f"http://127.0.0.1:{port}/", playwright.expect
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 1500, "height": 950})
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        expect(page.locator("#verdict")).to_contain_text("is identified: 3 parameters")

        page.select_option("#lesson", label="2. One source too many")
        expect(page.locator("#verdict")).to_contain_text("is not identified")
        for part in ("#ridge img", "#diagram img", "#verdict math"):
            expect(page.locator(part).first).to_be_visible()

        page.locator("#text textarea").press("Control+End")
        page.keyboard.type("fix dd = 0")
        expect(page.locator("#errors")).to_contain_text("Did you mean `d`?")
        expect(page.locator("#verdict")).to_be_empty()
        page.keyboard.press("Shift+Home")
        page.keyboard.type("fix d = 0")
        expect(page.locator("#verdict")).to_contain_text("is identified: 4 parameters")

        page.get_by_role("tab", name="Formulas").click()
        expect(page.locator("#numbers")).to_contain_text("0.8225")  # 0.6^2 + 0.4^2 + 0.55^2
        page.locator("#sliders .irs-line").last.press("ArrowRight")
        e = float(page.locator("#sliders .irs-single").last.filter(has_not_text="0.55").inner_text())
        expect(page.locator("#numbers")).to_contain_text(f"{0.52 + e**2:.6g}")

        page.click("#fit")
        expect(page.locator("#fitted")).to_contain_text("Sample 1, of 10,000 families")
        _, truth, estimate, *_ = page.locator("#fitted tr").nth(4).inner_text().split()
        assert float(truth) == e and float(estimate) == pytest.approx(e, abs=0.02)
    assert not errors and all(url.startswith((address, "data:")) for url in requested)

"""The viewer and the playground in headless Chromium. What a page displays is compared with Python's numbers."""

import re
import shutil

import numpy as np
import pytest
from test_viewer import TEXT, fitted

import minicaps
from minicaps.kernels.reference import dynamic_routing
from minicaps.text.tokens import Tokenizer
from minicaps.visual.playground import write_playground

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]
VOTES = np.array(
    [[[1, 0.8], [-1, 0.3], [0, 0]], [[1.2, 0.3], [0.9, -0.9], [0.2, 1]], [[-1, -0.3], [1.2, 0.2], [1, 1]]]
)


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=[f"--disable-{x}" for x in QUIET])
        yield browser.new_page(viewport={"width": 1366, "height": 768}, has_touch=True, offline=True)
        browser.close()


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails on a script error, a blocked or an outside request, or a dialog."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "dialog": lambda dialog: faults.append(dialog) or dialog.dismiss(),
        "request": lambda request: request.url.startswith("file:") or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_file(path):
        tab.goto(path.as_uri())
        return tab

    yield open_file
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def numbers(page, selector):
    text = " ".join(page.locator(selector).all_text_contents()).replace("−", "-")
    return np.array(re.findall(r"-?\d+\.\d+", text), float)


def assert_shows(page, selector, expected, digits=3):
    np.testing.assert_allclose(numbers(page, selector), np.ravel(expected), rtol=0, atol=0.6 * 10**-digits)


def assert_routes(page, votes, iterations, k=1.0):
    (v,), history = dynamic_routing(votes[None], iterations, k)
    assert_shows(page, "#couplings td", history[-1][0])
    assert_shows(page, "#planes output", np.c_[v, np.linalg.norm(v, axis=1)])


def test_the_playground_routes_as_the_kernel_does(visit, tmp_path):
    page = visit(write_playground(tmp_path / "page.html", VOTES))
    assert_routes(page, VOTES, 3)
    for iterations in 1, 2, 10:
        page.fill("#iteration", str(iterations))
        assert_routes(page, VOTES, iterations)
    page.fill("#constant", "0.5")
    assert_routes(page, VOTES, 10, 0.5)
    exact = page.evaluate("route(votes, 10, 0.5).at(-1).v")
    np.testing.assert_allclose(exact, dynamic_routing(VOTES[None], 10, 0.5)[0][0], rtol=1e-12)
    page.dispatch_event("#play", "click")
    page.get_by_text("2 of 10").wait_for()


@pytest.mark.parametrize("way", ["mouse", "touch", "keyboard"])
def test_moving_a_vote_routes_anew(way, visit, tmp_path):
    page = visit(write_playground(tmp_path / "page.html", VOTES))

    def centre(vote):
        box = page.locator(f"#vote-{vote} .grip").bounding_box()
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    start = centre("0-0")
    pixels_per_unit = (start - centre("2-0")) / (VOTES[0, 0] - VOTES[2, 0])
    end = start + np.array([-120, 90])
    if way == "mouse":
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=2)
        page.mouse.up()
        page.mouse.move(*start)  # the vote was let go, and stays
    elif way == "touch":
        session = page.context.new_cdp_session(page)
        for kind, points in ("touchStart", [start]), ("touchMove", [end]), ("touchEnd", []):
            session.send(
                "Input.dispatchTouchEvent",
                {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]},
            )
    else:
        page.focus("#vote-0-0")
        for key in "Shift+ArrowLeft", "ArrowDown":
            page.keyboard.press(key)
        end = centre("0-0")
        assert end[0] < start[0] - 10 and end[1] > start[1] + 2
    moved = VOTES.copy()
    moved[0, 0] += (end - start) / pixels_per_unit
    np.testing.assert_allclose(centre("0-0"), end, atol=0.1)
    assert_routes(page, moved, 3)
    page.dispatch_event("#reset", "click")
    assert_routes(page, VOTES, 3)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({}, TEXT),
        (
            {
                "texts": ["球队 赢得 比赛", "股市 大幅 下跌", "电影 温暖 感人"],
                "labels": ["体育", "财经", "娱乐"],
                "ngrams": (3, 4),
            },
            "球队 赢得 电影 熊猫",
        ),
    ],
    ids=["English", "Chinese"],
)
def test_the_viewer_shows_the_trace(options, text, visit, tmp_path):
    explanation = minicaps.explain(fitted(**options), text)
    page, order = visit(explanation.save(tmp_path / "page.html")), explanation.ranking
    assert page.locator("#sentence bdi").all_text_contents() == text.split()
    assert page.locator("#sentence .unknown").all_text_contents() == text.split()[-1:]
    assert page.locator("#classes button bdi").all_text_contents() == [explanation.labels[j] for j in order]
    assert page.locator("#votes .dot").count() == len(text.split())
    page.click("summary")
    for r, place in (2, 0), (0, 0), (1, 2):
        page.fill("#iteration", str(r + 1))
        page.locator("#classes button").nth(place).dispatch_event("click")
        assert_shows(page, "#sentence small", explanation.sent[r, :, order[place]])
        assert_shows(page, "#classes .length", explanation.lengths[r, order])
        assert_shows(page, "#entropy-note b", explanation.entropy[r].mean(), digits=4)
        table = np.stack([explanation.sent[r], explanation.couplings[r]], axis=-1)[:, order]
        assert_shows(page, "#numbers tbody td", table, digits=4)
    page.check("[value=couplings]")
    widths = page.eval_on_selector_all(
        "#flow path", "lines => lines.map(x => +x.getAttribute('stroke-width'))"
    )
    couplings = explanation.couplings[1][:, order].T.ravel()
    np.testing.assert_allclose(np.divide(widths, max(widths)), couplings / couplings.max(), atol=1e-3)


def test_users_words_stay_text_and_two_in_a_notebook_stay_apart(visit, tmp_path):
    labels = ["</script><i id=x>", "<!--<script>$name", "\"'&amp;${x} 熊猫"]
    model = fitted(labels=labels, tokenizer=Tokenizer(unit="characters"))
    cells = [minicaps.explain(model, text)._repr_html_() for text in ('<&$"熊', TEXT)]
    (file := tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{''.join(cells)}", encoding="utf-8")
    first, second = visit(file).main_frame.child_frames
    assert sorted(first.locator("#classes button bdi").all_text_contents()) == sorted(labels)
    assert first.locator("#sentence bdi").all_text_contents() == list('<&$"熊')
    assert first.locator("#x").count() == 0
    first.fill("#iteration", "1")
    assert [frame.text_content("#step") for frame in (first, second)] == ["1 of 3", "3 of 3"]


def test_a_long_text_with_a_hundred_classes_fits_the_window(visit, tmp_path):
    words = [f"word{n}" for n in range(100)]
    model = fitted(texts=words, labels=[f"a rather long name for class {n}" for n in range(100)])
    explanation = minicaps.explain(model, " ".join(words * 6))
    page = visit(explanation.save(tmp_path / "page.html"))
    assert page.locator("#sentence bdi").count() == 512 and page.locator("#sentence .cut").count() == 1
    page.locator("#classes button").last.click()
    assert_shows(page, "#sentence small", explanation.sent[-1, :, explanation.ranking[-1]])
    width, height = page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]")
    assert width <= 1366 and height < 1000

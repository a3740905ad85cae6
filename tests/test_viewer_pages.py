"""The viewer and the playground in Chromium and Firefox. What a page displays is compared with Python's numbers."""

import re

import numpy as np
import pytest
from browsers import Chromium, Firefox
from test_explanation import example, explained, random_votes

from minicaps.kernels.reference import dynamic_routing
from minicaps.visual import viewer
from minicaps.visual.playground import EXAMPLE_VOTES, write_playground

VOTES = np.array(EXAMPLE_VOTES)
ARROW_LEFT, ARROW_DOWN = "\ue012", "\ue015"  # WebDriver's codes


@pytest.fixture(scope="module", params=[Chromium, Firefox])
def browser(request):
    started = request.param()
    yield started
    started.quit()


@pytest.fixture
def page(browser):
    """The test fails on an error in a page's script."""
    browser.errors.clear()
    yield browser
    assert browser.errors == []


@pytest.fixture
def file(tmp_path):
    return tmp_path / "page.html"


@pytest.fixture(params=["playground", "viewer"])
def write_either(request, file):
    viewed = example(tokens=list("甲乙丙丁戊"), model="")
    return lambda: write_playground(file) if request.param == "playground" else viewed.save(file)


def assert_shows(page, selector, expected, digits=3):
    shown = re.findall(r"-?\d+\.\d+", " ".join(page.texts(selector)).replace("−", "-"))
    np.testing.assert_allclose(np.array(shown, float), np.ravel(expected), rtol=0, atol=0.6 * 10**-digits)


def assert_fits(page):
    assert page.run("return document.documentElement.scrollWidth <= innerWidth")


# The playground


def routed(votes, iterations, k=1.0):
    """The couplings [I, J] and the parents [J, 2]."""
    (v,), history = dynamic_routing(votes[None], iterations, k, for_backward=True)
    return history[-1][0][0], v


def assert_routes(page, votes, iterations, k=1.0):
    c, v = routed(votes, iterations, k)
    assert_shows(page, "#parents td b", c.T, digits=2)
    assert_shows(page, "#parents h2 b", np.linalg.norm(v, axis=1))


def votes_of(page):
    """[I, J, 2], from where the dots are drawn."""
    radii = page.each(".ring", "+x.getAttribute('r')")
    places = page.each(".vote", "x.getAttribute('transform').slice(10, -1).split(',').map(Number)")
    return np.reshape(places, (len(radii), -1, 2)).swapaxes(0, 1) * [1, -1] / radii[0]


def test_the_playground_routes_as_the_kernel_does(page, file):
    votes = random_votes(tokens=4, capsules=1)[:, 0, :, :2]
    page.open(write_playground(file, votes))
    c, v = routed(votes, 3)
    agreement = (votes * v).sum(axis=-1)
    b = sum((votes * routed(votes, r)[1]).sum(axis=-1) for r in (1, 2))
    assert_shows(
        page, "#parents td", np.dstack([votes, b, c, agreement, b + agreement]).swapaxes(0, 1), digits=2
    )
    assert_shows(page, "#parents p", np.c_[np.einsum("ij,ijo->jo", c, votes), v], digits=2)
    page.enter("#iteration", 10)
    page.enter("#constant", 0.5)
    assert_routes(page, votes, 10, 0.5)
    exact = page.run("return route(arguments[0], 10, 0.5).at(-1).v", votes.tolist())
    np.testing.assert_allclose(exact, routed(votes, 10, 0.5)[1], rtol=1e-12)


def test_a_drag_routes_anew_keeps_the_starting_values_and_is_reset(page, file):
    page.open(write_playground(file))
    assert page.texts("#summary") == ["Routing changed the answer. A plain sum picks B; iteration 3 picks A."]
    start = page.centre("#vote-0-0 circle")
    pixels_per_unit = (start - page.centre("#vote-3-0 circle")) / (VOTES[0, 0] - VOTES[3, 0])
    page.drag(start.round(), start.round() + np.array([90, 20]))
    moved = VOTES.copy()
    moved[0, 0] += np.array([90, 20]) / pixels_per_unit
    np.testing.assert_allclose(votes_of(page), moved, atol=1e-3)
    assert_routes(page, moved, 3)
    assert page.texts("#summary b") == ["Routing kept the answer."]
    c, v = routed(VOTES, 3)
    assert_shows(page, "#parents td .start", c.T, digits=2)
    assert_shows(page, "#parents h2 .start", np.linalg.norm(v, axis=1))
    np.testing.assert_allclose(page.centre(".plane .start circle"), start, atol=0.5)

    page.enter("#constant", 0.5)
    page.enter("#iteration", 7)
    page.click("#reset")
    assert_routes(page, VOTES, 3)
    assert page.each("input", "x.value") == ["1", "3"] and page.texts(".start") == []


def test_the_nearest_of_two_close_dots_is_dragged_and_keys_move_one(page, file):
    votes = np.array([[[1.0, 0.0]], [[1.06, 0.0]]])
    page.open(write_playground(file, votes))
    start = page.centre("#vote-0-0 circle")  # under the second dot
    page.drag(start, start + np.array([0, 60]))
    assert (abs(votes_of(page) - votes) > 0.01).any(axis=(1, 2)).tolist() == [True, False]
    page.run("document.getElementById('vote-1-0').focus()")
    for key in ARROW_LEFT, ARROW_DOWN:  # the dot keeps the focus in between
        page.driver.switch_to.active_element.send_keys(key)
    assert (votes_of(page)[1] < votes[1] - 0.01).all()


def test_a_vote_dropped_at_the_edge_can_grow_until_it_wins(page, file):
    page.open(write_playground(file))
    edge = [page.boxes("#plane-1")[0, 1, 0] - 2, page.centre("#plane-1")[1]]
    for _ in range(2):
        page.drag(page.centre("#vote-3-1 circle"), edge)
    assert votes_of(page)[3, 1, 0] > 3 * np.abs(VOTES).max()
    assert page.texts("#summary")[0].endswith("iteration 3 picks B.")


def test_play_can_be_paused(page, file):
    page.open(write_playground(file))
    # The test is the clock: `due` holds the steps that wait for it.
    page.run(
        "window.due = new Set(); window.setTimeout = (f, _, ...x) => (due.add((f = f.bind(null, ...x))), f)"
    )
    page.run("window.clearTimeout = (f) => due.delete(f)")
    for expected in ["4 / 10", "Pause"], ["4 / 10", "Play"]:
        page.click("#play")
        page.run("[...due].forEach((f) => f())")
        assert page.texts("#step, #play") == expected
    assert_routes(page, VOTES, 4)


def test_on_a_phone_a_swipe_scrolls_and_a_finger_on_a_dot_drags_with_the_numbers_in_view(page, file):
    page.open(write_playground(file), width=390)
    assert_fits(page)
    empty = page.boxes("#plane-0")[0, 1] - 20
    page.swipe(empty, empty - [0, 400])
    page.wait_for("scrollY > 250")
    np.testing.assert_allclose(votes_of(page), VOTES)

    page.run("document.getElementById('plane-1').scrollIntoView({block: 'center'})")
    start, scrolled = page.centre("#vote-3-1 circle"), page.run("return scrollY")
    page.swipe(start, start + np.array([0, 90]))
    page.wait_for(
        f"document.querySelector('#vote-3-1 text').getBoundingClientRect().bottom > {start[1] + 90}"
    )
    np.testing.assert_allclose(page.centre("#vote-3-1 circle") - start, [0, 90], atol=1.5)
    assert page.run("return scrollY") == scrolled
    c, v = routed(votes_of(page), 3)
    assert_shows(page, "#status td", [np.linalg.norm(v, axis=1), c[3]], digits=2)
    (_, top), (_, bottom) = page.boxes("#status")[0]
    assert 0 <= top < bottom < page.boxes("#plane-1")[0, 0, 1]


# The viewer


def with_change(values, r):
    return np.stack([values[r], values[r] - values[0]], axis=-1)


def test_the_viewer_shows_what_routing_changed(page, file):
    explanation = explained(random_votes(), known=np.arange(5) < 4)
    order = explanation.ranking
    page.open(explanation.save(file))
    assert page.texts("#summary div")[:2] == explanation.summary.splitlines()
    assert page.texts("#sentence bdi") == explanation.tokens and page.texts("#sentence .unknown") == ["word4"]
    assert page.texts("#classes button") == [explanation.labels[j] for j in order]
    for r, place, rank, by in (2, 0, 0, "sent"), (1, 2, 3, "change"):
        page.enter("#iteration", r + 1)
        for control in f"#classes-{place}", f"[name=order][value={by}]", f"#words-{rank}":
            page.click(control)
        sent = explanation.sent[:, :, order[place]]
        words = np.argsort(-np.abs(sent[-1] - sent[0] * (by == "change")))
        capsules = explanation.towers[0].couplings[:, words[rank], :, order[place]]
        assert_shows(page, "#sentence small", sent[r])
        assert_shows(page, "#classes :is(.value, .change)", with_change(explanation.lengths[:, order], r))
        assert_shows(page, "#words tbody :is(.value, .change)", with_change(sent[:, words], r))
        assert_shows(page, "#words tbody .extra", explanation.couplings[r, words, order[place]])
        assert_shows(page, "#capsules tbody td", with_change(capsules, r))
        assert_shows(page, "#entropy-note b", explanation.entropy[r].mean(), digits=4)


def test_the_flow_caption_gives_the_widest_line_of_this_iteration(page, file):
    explanation = explained(random_votes())
    page.open(explanation.save(file))
    for quantity, r in ("sent", 0), ("couplings", 1):
        page.enter("#iteration", r + 1)
        page.click(f"[name=width][value={quantity}]")
        amounts = np.abs(getattr(explanation, quantity)[r][:, np.roll(explanation.ranking, -1)]).T.ravel()
        widths = np.array(page.each("#flow path", "+x.getAttribute('stroke-width')"))
        np.testing.assert_allclose(widths / widths.max(), amounts / amounts.max(), atol=1e-3)
        assert_shows(page, "#flow-note b", amounts.max())


def test_a_vote_that_points_away_is_not_drawn_as_support(page, file):
    votes = np.zeros((2, 2, 2, 2))
    votes[:, :, 0, 0] = [
        [3, 3],
        [1, -1.5],
    ]  # word 1 votes against class 0, but routing mutes its second capsule
    explanation = explained(votes)
    assert explanation.sent[-1, 1, 0] > 0
    page.open(explanation.save(file))
    assert page.each("#votes .dot", "x.getAttribute('fill')") == ["var(--blue)", "var(--orange)"]


def test_several_labels_are_all_predicted(page, file):
    page.open(example(probabilities=np.array([0.7, 0.9]), present=np.array([True, True])).save(file))
    assert page.texts("#verdict") == ["improved predicts B 90.0%, A 70.0%"]
    assert page.texts("#classes .extra") == ["✓ 90.0%", "✓ 70.0%"]


def test_users_words_stay_text_and_two_in_a_notebook_stay_apart(page, file):
    labels, tokens = ["</script><i id=x>", "<!--<script>$name", "\"'&amp;{name} 熊猫"], list('<&$"熊')
    cells = [explained(random_votes(), labels=labels, tokens=tokens), example()]
    file.write_text("<meta charset=utf-8>" + "".join(cell._repr_html_() for cell in cells), encoding="utf-8")
    page.open(file)
    page.driver.switch_to.frame(0)
    assert sorted(page.texts("#classes button")) == sorted(labels) and page.texts("#sentence bdi") == tokens
    assert page.texts("#x") == []
    page.enter("#iteration", 1)
    page.driver.switch_to.default_content()
    page.driver.switch_to.frame(1)
    assert page.texts("#step") == ["3 / 3"]


def test_a_long_text_with_more_classes_than_there_is_room_for(page, file, monkeypatch):
    monkeypatch.setattr(
        viewer, "MAX_NUMBERS", 20 * 8 * 150
    )  # the words of 20 classes, and the capsules of 13
    labels = [f"a rather long name for class {n}" for n in range(40)]
    explanation = explained(random_votes(150, 4, 40), labels=labels, cut="end")
    page.open(explanation.save(file), width=390)
    assert len(page.texts("#classes button")) == 20 and len(page.texts("#sentence .cut")) == 1
    page.click("#classes-19")
    sent = explanation.sent[-1, :, explanation.ranking[19]]
    assert_shows(page, "#sentence small", sent, digits=4)
    assert page.texts("#words button")[:10] == [f"word{t}" for t in np.argsort(-np.abs(sent))[:10]]
    assert "no room" in page.texts("#capsules-note")[0]
    assert_fits(page)
    for picture in "#lengths", "#flow", "#votes":
        boxes = page.boxes(f"{picture} text")
        overlap = np.minimum(boxes[:, None, 1], boxes[:, 1]) - np.maximum(boxes[:, None, 0], boxes[:, 0])
        assert ((overlap > 1.5).all(axis=-1) == np.eye(len(boxes))).all(), f"labels run together in {picture}"


# Both pages


def test_after_back_the_controls_and_the_numbers_agree(page, write_either, tmp_path):
    def state():
        return page.each("input", "[x.value, x.checked]"), page.texts("header, main")

    page.open(write_either())
    opening = state()
    page.find("#iteration").send_keys(ARROW_LEFT)
    page.run("document.querySelector('[value=change]')?.click()")
    for constant in page.driver.find_elements("id", "constant"):
        constant.send_keys("5")
    assert state() != opening
    (elsewhere := tmp_path / "elsewhere.html").write_text("elsewhere")
    page.open(elsewhere)
    page.driver.back()
    assert state() == opening


def brightness(page, selector, property):
    colours = page.each(selector, f"getComputedStyle(x).{property}")
    return np.array([re.findall(r"[\d.]+", colour)[:3] for colour in colours], float).mean(axis=1) / 255


def test_dark_mode_follows_the_system(page, write_either):
    page.open(write_either())
    for scheme, paper in ("dark", 0), ("light", 1):
        page.prefer(scheme)
        page.wait_for(f"matchMedia('(prefers-color-scheme: {scheme})').matches")
        grounds = np.r_[
            brightness(page, "body, #play", "backgroundColor"), brightness(page, ".frame", "fill")
        ]
        inks = np.r_[brightness(page, "h1, h2, p, td, input", "color"), brightness(page, "svg text", "fill")]
        assert np.abs(grounds - paper).max() < 0.2 and np.abs(inks - paper).min() > 0.5


def test_in_chinese_no_english_is_left(page, write_either, monkeypatch):
    monkeypatch.setenv("MINICAPS_LANGUAGE", "zh")
    page.open(write_either())
    text = " ".join(
        page.texts("title, header, #summary, body > p, main") + page.each("[aria-label]", "x.ariaLabel")
    )
    assert "耦合系数" in text and page.each("html", "x.lang") == ["zh-Hans"]
    assert set(re.findall("softmax|squash|tab|[a-z]{4,}", text.lower())) <= {"softmax", "squash", "tab"}

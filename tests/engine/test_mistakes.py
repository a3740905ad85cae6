"""Ten mistakes that people really make with capsules, and the check that catches each.

Each check runs twice: on minicaps, which must pass, and on code with the mistake, which must fail.
Most of the wrong versions pass a gradient check, because they are the right gradient of the wrong function.
"""

import numpy as np
import plain_loops
import pytest
from comparing_arrays import assert_allclose, assert_array_equal
from sample_inputs import BATCH, capsules, forward_and_backward, tensor, tiny_model

from minicaps import GradientError, gradcheck, nn, ops, record

pytestmark = pytest.mark.usefixtures("backend")

VOTES = capsules(np.random.default_rng(0), 2, 5, 3, 4)  # every axis a different size, so that a swap shows


def caught():
    return pytest.raises(AssertionError)


def routing(
    votes,
    iterations=3,
    start=lambda b: b,
    couple=lambda b: ops.softmax(b, axis=2),
    update=lambda b, agreement: b + agreement,
):
    """Right as it stands. Each mistake below replaces one piece."""
    b = start(tensor(np.zeros(votes.shape[:3])))
    for _ in range(iterations):
        v = ops.squash(ops.einsum("nij,nijo->njo", couple(b), votes))
        b = update(b, ops.einsum("nijo,njo->nij", votes, v))
    return v


# The checks


def check_against_the_equations(router, iterations=3):
    expected = [plain_loops.routing(example, iterations) for example in VOTES]
    assert_allclose(router(tensor(VOTES), iterations).data, expected)


def check_one_iteration_is_uniform_coupling(router):
    assert_allclose(router(tensor(VOTES), 1).data, ops.squash(tensor(VOTES.sum(axis=1) / 3)).data)


def check_batch_mates_do_not_matter(router):
    assert_allclose(router(tensor(VOTES)).data[:1], router(tensor(VOTES[:1])).data)


def check_a_second_call_gives_the_same(router):
    assert_allclose(router(tensor(VOTES)).data, router(tensor(VOTES)).data)


def check_the_zero_vector(function):
    for value_or_gradient in forward_and_backward(function, np.zeros((2, 4))):
        assert_array_equal(value_or_gradient, 0)


def check_squash(squash):
    assert_allclose(squash(tensor(VOTES)).data, np.apply_along_axis(plain_loops.squash, -1, VOTES))


def check_margin_loss(loss):
    lengths = [0.7, 0.4, 0.05]
    assert loss(tensor([lengths]), [0]).item() == pytest.approx(plain_loops.margin_loss(lengths, 0))


def check_padding_changes_nothing(route_first_two):
    """route_first_two(children [1, I, D], weight) is told that only the first two children are real."""
    children, weight = tensor(VOTES[:1, :, 0]), tensor(VOTES[1, :3].transpose(0, 2, 1))
    assert_allclose(route_first_two(children, weight).data, route_first_two(children[:, :2], weight).data)


def check_the_signal_arrives(model):
    assert ops.length(model.class_capsules(BATCH)).data.max() > 0.1


@pytest.mark.parametrize("router", [routing, ops.dynamic_routing, nn.routers.dynamic])
def test_right_routing_passes_every_check(router):
    check_against_the_equations(router)
    check_one_iteration_is_uniform_coupling(router)
    check_batch_mates_do_not_matter(router)
    check_a_second_call_gives_the_same(router)


# The mistakes


def test_1_softmax_over_children():
    def wrong(votes, iterations=3):
        return routing(votes, iterations, couple=lambda b: ops.softmax(b, axis=1))

    gradcheck(wrong, VOTES, directions=2)
    with caught():
        check_one_iteration_is_uniform_coupling(wrong)
    with caught():
        check_against_the_equations(wrong)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_2_nan_at_the_zero_vector():
    def wrong_length(s):  # its value is fine, and only its gradient is NaN
        return ops.sqrt((s * s).sum(axis=-1))

    def wrong_squash(s):
        n = ops.length(s)[..., None]
        return n**2 / (1 + n**2) * (s / n)

    check_squash(wrong_squash)  # anywhere else it is right
    for right, wrong in (ops.length, wrong_length), (ops.squash, wrong_squash):
        check_the_zero_vector(right)
        with caught():
            check_the_zero_vector(wrong)


def test_3_squash_over_the_wrong_axis():
    def wrong(s):
        return ops.squash(s.transpose(0, 1, 3, 2)).transpose(0, 1, 3, 2)

    gradcheck(wrong, VOTES, directions=2)
    check_squash(ops.squash)
    with caught():
        check_squash(wrong)


def test_4_logits_shared_over_the_batch():
    def wrong(votes):
        return routing(votes, update=lambda b, agreement: b + agreement.mean(axis=0))

    gradcheck(wrong, VOTES, directions=2)
    with caught():
        check_batch_mates_do_not_matter(wrong)


def test_4_logits_kept_between_calls():
    kept = [0]

    def keep(b, agreement):
        kept.append(b + agreement)
        return kept[-1]

    def wrong(votes, iterations=3):
        return routing(votes, iterations, start=lambda b: b + kept[-1], update=keep)

    check_against_the_equations(wrong)  # the first call is right
    with caught():
        check_a_second_call_gives_the_same(wrong)


def test_5_logits_replaced_instead_of_added():
    def wrong(votes, iterations):
        return routing(votes, iterations, update=lambda b, agreement: agreement)

    check_against_the_equations(wrong, iterations=2)  # too few to show it
    with caught():
        check_against_the_equations(wrong, iterations=3)


def test_6_logits_never_updated():
    def wrong(votes, iterations=3):
        return routing(votes, iterations, update=lambda b, agreement: b)

    gradcheck(wrong, VOTES, directions=2)
    check_one_iteration_is_uniform_coupling(wrong)
    with caught():
        check_against_the_equations(wrong)


def test_7_margin_loss_without_squares_or_after_a_softmax():
    def without_squares(lengths, labels):
        present = np.eye(3)[labels]
        return (present * ops.relu(0.9 - lengths) + 0.5 * (1 - present) * ops.relu(lengths - 0.1)).sum()

    def after_a_softmax(lengths, labels):
        return ops.margin_loss(ops.softmax(lengths), labels)

    check_margin_loss(ops.margin_loss)
    check_margin_loss(tiny_model("zhao").loss)
    for wrong in without_squares, after_a_softmax:
        with caught():
            check_margin_loss(wrong)


def test_8_a_backward_pass_that_is_right_only_for_an_upstream_of_ones():
    def wrong(b):
        c = ops.softmax(b).data
        return record(c, [b], lambda grad: [grad * (c - c * c.sum(axis=-1, keepdims=True))])

    logits = VOTES[0, 0]
    gradcheck(lambda b: wrong(b).sum(), logits)  # summing the output compares zero with zero
    gradcheck(ops.softmax, logits)
    with pytest.raises(GradientError):
        gradcheck(wrong, logits)


def test_9_padding_that_votes():
    def right(children, weight):
        return ops.route(children[0], weight, ranges=[[0, 2]])

    def wrong(children, weight):  # all of a child's logits sink together, so its softmax stays as it was
        mask = np.where(np.arange(children.shape[1]) < 2, 0, -1e9)[:, None]
        return routing(ops.votes_of(children, weight), start=lambda b: b + mask)

    check_padding_changes_nothing(right)
    with caught():
        check_padding_changes_nothing(wrong)


@pytest.mark.parametrize("name", ["zhao", "improved"])
def test_10_lengths_that_vanish_through_stacked_layers(name):
    model = tiny_model(name)
    with caught():
        check_the_signal_arrives(model)  # with ordinary initial weights
    nn.calibrate(model, BATCH)
    check_the_signal_arrives(model)

# %%
wrong = {loss: 1.0}
for node in reversed(nodes):
    for source, slope in node.inputs:
        wrong[source] = wrong[node] * slope
assert all(math.isclose(wrong[node] / gradient[node], through_tanh / gradient[h]) for node in (h, p, b, w, x))
lesson.say(f"""$h$ keeps only the part that arrives last: {wrong[h]:.3f} in place of {gradient[h]:.3f}. The
    gradients of $p$, $b$, $w$ and $x$ are multiples of $dh$, so they are too small by the same factor. $dt$
    stays right.""")

# %% [markdown]
# The slope of `exp` is its own output.


# %%
def exp(a: Tensor) -> Tensor:
    y = np.exp(a.data)
    return record(y, [a], lambda dy: [dy * y])


assert gradcheck(exp, logits) < 1e-6

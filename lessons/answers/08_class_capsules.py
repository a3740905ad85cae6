# %%
train(ops.margin_loss)
by_margin = lengths_of(test.texts)

# %%
page, grid = lesson.figure(1, 2, (9, 4.7), sharey=True, subplot_kw={"aspect": "equal"})
for axes, name, points in zip(grid, ["cross-entropy", "margin loss"], [lengths, by_margin], strict=True):
    for j, (colour, marker) in enumerate([(ORANGE, "x"), (BLUE, "o")]):
        axes.scatter(*points[test.labels == j][:250].T, s=16, color=colour, marker=marker, alpha=0.7)
    axes.plot([0.1, 0.9], [0.9, 0.1], "k*:", markersize=12)
    axes.set(title=name, xlabel='length of "negative"', xlim=(0, 1), ylim=(0, 1))
grid[0].set_ylabel('length of "positive"')
lesson.show(page, "08_margin")

# %% [markdown]
# The margin loss pulls each review towards one of the two stars, at $(0.9, 0.1)$ and $(0.1, 0.9)$. Reviews
# about which the model is unsure lie between them. The cross-entropy depends only on the difference of the
# two lengths, so it has no such targets. But it too wants one long capsule and one short one, so the pictures
# are similar.

# %%
outputs = [
    [layer(x, sample).data for layer, x in network(k, START * np.sqrt(k / 0.5)).layer_inputs(sample)]
    for k in (0.1, 2.0)
]
differences = [np.abs(one - other).max() for one, other in zip(*outputs, strict=True)]
assert max(differences[:2]) < 1e-4 and min(differences[2:]) > 1e-3
lesson.table(["layer", "largest difference"], zip(LAYERS, (f"{x:.4f}" for x in differences), strict=True))

# %% [markdown]
# The first two layers do not route, so their weights cancel $k$ exactly, as in part 1. The difference begins in
# the first layer that routes: with $k = 2$ its logits are $√20$, or about 4.5, times as large as with $k = 0.1$.
# In training the first two layers will differ too. Adam's steps have about the same size for large and small
# weights, so they change the small weights of $k = 0.1$ relatively more.

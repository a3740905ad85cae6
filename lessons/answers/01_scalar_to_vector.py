# %% [markdown]
# Each weighted vote has the length $0.9 · 1.5 · 0.5 = 0.675$. The mouth's vote now cancels one of the other
# two, so one is left. After the squash, the length is $0.675² / (1 + 0.675²) = 0.31$, where the upright face
# has 0.80. The neuron's output stays 0.9, because no part has changed its length.

# %%
u = parts_at(0, -90, 0)
assert np.isclose(np.linalg.norm(four_steps(u)[1]), 0.675**2 / (1 + 0.675**2))
assert np.isclose(np.linalg.norm(u, axis=-1) @ w, neuron["upright"])

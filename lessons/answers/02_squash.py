# %%
s, rows = np.array([0.3, 0.4]), []
for times in range(1, 5):
    s = squash(s)
    rows.append([times, f"{np.linalg.norm(s):.7f}"])
assert np.linalg.norm(s) < 1e-5
lesson.table(["squashes", "length"], rows)

# %% [markdown]
# Each squash about squares a short length, so after four layers almost nothing is left of 0.5. By part 3, the
# gradient is then almost zero too, and the network cannot start to learn. The weights between the layers must
# make the vectors longer again. Lesson 05 chooses them so.

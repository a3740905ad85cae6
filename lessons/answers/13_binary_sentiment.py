# %%
rows = []
for name, gap in ("Zhao", 3), ("Zhao", 4), ("LSTM", 6), ("CNN", 6):
    scores = twin_scores(lesson_corpora.small(name.lower()), gap)
    if (name, gap) == ("Zhao", 4):
        assert np.allclose(scores[:, 0], scores[:, 1], atol=1e-4)
    rows.append([name, gap, f"{100 * np.mean((scores > 0) == [True, False]):.0f}"])
lesson.table(["model", "gap", "test accuracy (%)"], rows)

# %% [markdown]
# Zhao's network sees 3 + 2 = 5 words, so it must fail from a gap of 4 on. The LSTM and this CNN have no such
# limit, though they too must still learn the task. The LSTM carries its memory through the whole sentence. The
# CNN's dense layer has separate weights for each position, and our adjectives are always in the same two
# positions. So it can learn "the second adjective decides", without reading "not" or "but" at all. That rule
# would fail on sentences of another form.

# %%
settings = {"window=1": {"window": 1}, "window=15": {"window": 15}, "CBOW": {"method": "cbow"}}
found = []
for name, setting in settings.items():
    other = unit_vectors(train_word2vec(numbered, len(vocabulary), size=32, epochs=epochs, **setting))
    assert not np.allclose(other, unit)
    found += [[names[n], name, " / ".join(nearest(other, rows[n]))] for n in (0, 4, 8)]
lesson.table(["word", "setting", "its nearest words"], sorted(found, key=lambda row: row[0]))

# %% [markdown]
# With `window=1`, two words are similar if the same words come just before and after them. That favours words
# that could replace each other. With `window=15`, the context is much of the text, which favours words of one
# topic, whatever their role in a sentence. CBOW guesses once for each window, so it is quicker, but a rare word
# gets no correction of its own. Our corpus is small, so expect some neighbours that fit neither description.

# %%
texts = ["funny, not dull", "dull, not funny"]
sentences = [reviews.vocabulary.encode(Tokenizer()(text)) for text in texts]
with use_backend("numpy"):
    both = class_lengths(sentences, word_vectors, transforms).data
assert np.allclose(both[0], both[1])
lesson.table(["sentence", "negative", "positive"], zip(texts, *both.T.round(3), strict=True))

# %% [markdown]
# A word's votes do not depend on its position, and routing ignores the order of its children. So this network
# sees only which words a sentence has. In lesson 04, a convolution looks at neighbouring words together.

# %%
rows = []
for K in 5, 14, 30, 100:
    share, accuracy = knn(distances, K)
    assert share <= empty.sum() / K
    rows.append([K, f"{share:.0%}", f"{accuracy:.1%}", f"{knn(1 - cosines, K)[1]:.1%}"])
lesson.table(["$K$", "empty neighbours", "accuracy, Euclidean", "accuracy, cosine"], rows)

# %% [markdown]
# The empty texts can take all the places when $K = 5$. They are fewer than half of the neighbours only when $K$
# is more than twice their number, and with $K = 100$ they have about 12% of the votes at most. But a large $K$
# only hides the problem. The cosine removes it for every $K$.

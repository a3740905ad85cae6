# %%
at_most = max(over_sum[task].mean + over_sum[task].margin for task in ("Sogou", "IMDB"))
at_least = over_sum["two constellations"].mean - over_sum["two constellations"].margin
assert at_least > 5 * at_most > 0
lesson.say(f"""On the paper's corpora, routing gains at most {at_most:.1f} points. On two constellations, it
    gains at least {at_least:.1f}.""")

# %% [markdown]
# So a small gain on text is possible, and more seeds could find it. A large one is not. These intervals cover
# only the seeds: another corpus or another network may give another answer.

# %%
characters = [Tokenizer(unit="characters")(headline.text) for headline in headlines]
by_character = Counter(chi_square(characters, labels))
assert by_character["赛"] > chi2["比赛"] and by_character["学"] > max(chi2["学生"], chi2["大学"])
lesson.table(["character", "χ²"], [[x, f"{value:.1f}"] for x, value in by_character.most_common(5)])

# %% [markdown]
# The characters for "compete" (赛) and "study" (学) score higher than the words that contain them. One
# character collects the evidence of several rare words, such as "match" (比赛) and "final" (决赛). Word
# pieces use the same effect.

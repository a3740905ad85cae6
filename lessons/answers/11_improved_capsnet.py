# %%
shrinks = margin(1, 16) / margin(1, 4)
t_4, t_16 = stats.t.ppf(0.975, [3, 15])
assert np.isclose(shrinks, t_16 / t_4 / 2) and 0.3 < shrinks < 0.36

equal = rng.normal(size=(20_000, 16))  # leads between two equally good networks, with 16 seeds
clear = [
    abs(equal[:, :m].mean(axis=1)) > margin(1, m) * equal[:, :m].std(axis=1, ddof=1) for m in range(2, 17)
]
at_the_end, at_any_time = np.mean(clear[-1]), np.any(clear, axis=0).mean()
assert at_the_end < 0.06 and at_any_time > 0.2

lesson.say(f"""$√m$ doubles, and $t$ falls from {t_4:.2f} to {t_16:.2f}. Together they multiply the interval's
    width by {shrinks:.2f}.""")
lesson.say(f"""For two equally good networks, the interval after 16 seeds wrongly shows a difference in
    {at_the_end:.0%} of the experiments. If you look after every seed, and stop as soon as it shows one, you are
    wrong in {at_any_time:.0%}. That is a way of choosing on the test set.""")

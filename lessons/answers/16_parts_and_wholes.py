# %%
few = [make_task(seed, training=200) for seed in range(len(tasks))]
routed = experiment(partial(Capsules, iterations=5), few).percents
rival = experiment(partial(HiddenLayer, units=256, each_star=True), few).percents
assert np.mean(routed) > np.mean(rival) + 10
lesson.say(f"""From 200 scenes, the capsules get {np.mean(routed):.0f}% right, and the large rival gets
    {np.mean(rival):.0f}%.""")

# %% [markdown]
# The capsules need fewer. What they learn from one pose is true in every pose. The rival must see each shape
# in many poses, and beside many other shapes.

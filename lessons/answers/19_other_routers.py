# %%
ten = experiment(partial(Routed, router=partial(ops.dynamic_routing, iterations=10)), tasks).percents
assert lesson.QUICK or np.mean(ten) > np.mean(on_stars["EM"]) - 4
lesson.say(f"""With ten iterations it gets {np.mean(ten):.1f}%. With three, EM got
    {np.mean(on_stars["EM"]):.1f}%.""")

# %% [markdown]
# It does, and it can even pass EM. An agreement is at most as large as the vote is long, so the logits grow
# slowly. EM divides by the variance, so a narrow cluster makes large logits at once. Before you call a new
# router better, give the old one more iterations.

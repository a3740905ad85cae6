# %%
curve, change = train((2, D, D), added=np.eye(3, D, dtype=np.float32))
assert change > 0.1 and curve[-1] > 70
lesson.say(f"""It reaches {curve[-1]:.0f}%. The vectors alone would not be enough for a plain sum, because they
    add the same amount to every window. But a child's couplings now depend on both its word and its slot. So
    here it is the routing that sees the order.""")

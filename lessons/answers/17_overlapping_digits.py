# %%
with no_grad():
    guesses = {name: net(test.apart[:, 0, ..., None]).data.argmax(axis=1) for name, net in networks.items()}
alone = {name: 100 * np.mean(guess == test.labels[:, 0]) for name, guess in guesses.items()}
assert lesson.QUICK or -1 < alone["capsules, 3 iterations"] - alone["capsules, 1 iteration"] < 5
lesson.table(["network", "one digit right (%)"], [[name, f"{x:.1f}"] for name, x in alone.items()])

# %% [markdown]
# With one constellation the lead was gone. Here it is only smaller. And a pair needs two right digits,
# so there any lead counts about twice. So separating the digits is not all that routing does here. It may also
# let a parent ignore children that only see empty paper. A test like this one can show that a good explanation
# is not the whole truth.

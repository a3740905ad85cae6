# %%
results = {target: train(calibrated(target)) for target in (0.35, 1, 30)} | {
    0.6: (cured_losses, cured_accuracy)
}
last_loss = {target: np.mean(losses[-10:]) for target, (losses, _) in results.items()}
rows = [[target, f"{last_loss[target]:.3f}", f"{results[target][1]:.0%}"] for target in sorted(results)]
assert lesson.QUICK or max(last_loss[0.35], last_loss[0.6], last_loss[1]) < 0.5 < last_loss[30]
lesson.table(["target", "loss at the end", "accuracy"], rows)

# %% [markdown]
# The targets near 0.6 all learn. At 30, the squash gives almost every capsule the length 1, and its slope
# along the length is almost 0. Both class capsules are then equally long, and the loss cannot tell them to
# change. So too long is bad too.

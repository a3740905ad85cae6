# %%
few, work = children[:, :6].copy(), multiplications(6)
assert 1 < work[0] / work[1] < 1.2
slow, fast = (best_seconds(partial(way, few, weight), runs=5) for way in (with_arrays, without_votes))
lesson.say(f"""With 6 children, the algebra divides the arithmetic by only {work[0] / work[1]:.2f}. The measured
    ratio of the times is {slow / fast:.1f}. It can differ, because memory and the shapes of NumPy's matrix products
    matter too.""")

# %% [markdown]
# With votes, we transform each of the $I$ children once for each parent. Without votes, we transform one vector
# for each parent in each of the 5 passes. So the algebra saves arithmetic only when $I$ is larger than 5.
#
# With unshared transforms, $û_ij = u_i W_ij$. The matrix then depends on $i$, so we cannot move it out of the sum
# over $i$.

# %% [markdown]
# In both passes, `t + k` becomes `t * stride + k`. There are also fewer windows.


# %%
def strided_conv1d(x: Tensor, weight: Tensor, bias: Tensor, stride: int = 2) -> Tensor:
    windows = (len(x.data) - len(weight.data)) // stride + 1
    y = np.tile(bias.data, (windows, 1))
    for t, k in np.ndindex(windows, len(weight.data)):
        y[t] += x.data[t * stride + k] @ weight.data[k]

    def backward(dy: Array) -> list[Array]:
        dx, dweight = np.zeros_like(x.data), np.zeros_like(weight.data)
        for t, k in np.ndindex(windows, len(weight.data)):
            dweight[k] += np.outer(x.data[t * stride + k], dy[t])
            dx[t * stride + k] += weight.data[k] @ dy[t]
        return [dx, dweight, dy.sum(axis=0)]

    return record(y, [x, weight, bias], backward)


expected = ops.conv1d(Tensor(x[None]), Tensor(weight), Tensor(bias), stride=2).data[0]
assert np.allclose(strided_conv1d(Tensor(x), Tensor(weight), Tensor(bias)).data, expected)
error = gradcheck(strided_conv1d, x, weight, bias)
lesson.say(
    f"The outputs equal the library's, and the gradients are within {error:.0e} of finite differences."
)

"""Fast algorithms that `cpu/` and `gpu/` share. Each backend hands in its own small kernels."""

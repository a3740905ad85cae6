"""The same ops and models in PyTorch and JAX. The library never imports them."""

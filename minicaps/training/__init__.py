"""The training loop, and distillation with its teacher."""

"""What kernels run on: threads, memory and devices. You can read the engine without this folder."""

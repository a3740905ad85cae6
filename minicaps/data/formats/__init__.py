"""One file a format. Each finds the texts and labels, and hands them to `examples.collect`."""

"""Compare contenders over seeds: the paper's tables, or your own router on your own data."""

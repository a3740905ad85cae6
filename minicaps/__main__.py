"""`python -m minicaps` is the same program as `minicaps`."""

from minicaps.cli import main

if __name__ == "__main__":
    raise SystemExit(main())

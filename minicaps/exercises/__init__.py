"""The checker behind `minicaps check`. The exercises themselves are in lessons/exercises/."""

from minicaps.exercises.checker import Result, check_file, check_function

__all__ = ["Result", "check_file", "check_function"]

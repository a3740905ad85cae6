"""The checker behind `minicaps check`. The exercises themselves are in lessons/exercises/."""

from minicaps.exercises.checker import Result, check_function
from minicaps.exercises.isolation import check_file

__all__ = ["Result", "check_file", "check_function"]

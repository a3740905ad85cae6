"""Builds the course as a book, and keeps its translations up to date. See docs/book.md."""

"""How much input is too much. Each limit lies above what fits a laptop's patience."""

TOTAL_BYTES = 2 * 2**30  # of a file or a folder, after unpacking
WORKBOOK_BYTES = 512 * 2**20  # after unpacking; its XML is slow to parse
TEXT_LENGTH = 16 * 2**20  # characters of a text, and bytes of a line
LINES = 20_000_000
CELLS = 50_000_000
COLUMNS = 16_384
CLASSES = 1_000

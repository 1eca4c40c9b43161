"""Sizes past which input is refused. docs/reliability.md states them for users."""

MAX_CLIPS = 5_000_000
MAX_TABLE_ROWS = 2_000_000
MAX_TABLE_COLUMNS = 1_000
MAX_TABLE_CELLS = 30_000_000
MAX_TABLE_BYTES = 256 * 2**20
MAX_UNPACKED_WORKBOOK_BYTES = 2**30  # its XML is several times as long as the same table as text
MAX_STORE_BYTES = 1536 * 2**20
MAX_MODEL_BYTES = 100 * 2**20
MAX_STATES = 256
MAX_GAUSSIANS = 16_384
MAX_NAME_BYTES = 1_024
MAX_NOTE_CHARACTERS = 10_000
MIN_RATE_HZ = 100
MAX_RATE_HZ = 1_000_000
MAX_TIME_S = 1e9  # from the start of a file
MAX_CHANNELS = 256
# A clip is held in memory whole. Longer audio is a recording, and is read in pieces.
MAX_CLIP_SAMPLES = 40_000_000

"""The most that is translated. Each limit is far above real documents, and is checked before a model loads."""

MAX_FILE_BYTES = 100 * 2**20
MAX_CORPUS_BYTES = 8 * 2**30
"""For a side of a training corpus, and for TMX. Both count after decompression."""
MAX_SEGMENT_CHARACTERS = 2_000_000
MAX_DOCUMENT_SEGMENTS = 200_000
MAX_NESTING = 100
MAX_TERM_CHARACTERS = 1000
MAX_MARKUP_SIGNS = 3000
"""In one Markdown paragraph, or inside one HTML tag. Their parsers take the square of this."""

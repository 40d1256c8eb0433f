"""The most that the server takes. docs/server.md lists these."""

TEXT_BYTES = 128 * 2**10
"""Of a request's body, unless it is an upload. It is DeepL's limit."""
UPLOAD_BYTES = 20 * 2**20
TEXTS = 1000
"""In one request."""
SEGMENTS = 50_000
SEGMENT_CHARACTERS = 20_000
"""Both are of a file."""

REQUESTS = 256
"""That are being answered at one time."""
UPLOADS = 4
SILENT_SECONDS = 20
"""For which a request's body may stall."""
BYTES_A_SECOND = 10 * 2**10
"""The slowest that a body may come on average, after those seconds."""
LONG_TASKS = 32
"""Files and long texts that are being translated."""
DOCUMENTS = 32
"""Of DeepL's API, that have not been downloaded yet."""
DOCUMENT_SECONDS = 3600
GLOSSARIES = 1000
REVIEWS = 200
FLAGGED = 200
"""Segments that went out through DeepL's API, and are listed on the page."""

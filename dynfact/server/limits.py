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
LONG_TASKS = 32
"""Files and long texts that are being translated."""
DOCUMENTS = 32
"""Of DeepL's API, that have not been downloaded yet."""
DOCUMENT_SECONDS = 3600
GLOSSARIES = 1000
REVIEWS = 200

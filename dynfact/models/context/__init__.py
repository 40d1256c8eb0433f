"""Context architectures, one to a file, and the names that a new one is written with."""

from dynfact.models.adapter import Decoded
from dynfact.models.batch import Batch, Encoded, History
from dynfact.models.context import concat, doct, gcnmt, han, mcn, qcn, san  # noqa: F401
from dynfact.models.context.base import DocumentModel, register
from dynfact.models.context.blocks import Entry, Gate
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState

__all__ = [
    "Batch",
    "Decoded",
    "DecoderState",
    "DocumentModel",
    "Encoded",
    "Entry",
    "Gate",
    "History",
    "Ragged",
    "register",
]

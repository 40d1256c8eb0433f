"""gettext's PO and POT."""

"""Reports as single, self-contained HTML pages."""

"""Numbers, times, dates and units: read from text as values, compared, and written for another language."""

"""The numbers, times, dates and units that a text states."""

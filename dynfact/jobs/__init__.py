"""Files and folders in and out, resuming, and reports."""

"""The folder that fairseq looks into for a user-dir's tasks."""

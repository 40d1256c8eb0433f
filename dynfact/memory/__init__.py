"""The user's translation memory."""

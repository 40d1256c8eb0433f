"""Compiled arithmetic for translating on an x86 processor. Without it, torch does the same work more slowly."""

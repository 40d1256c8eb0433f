"""Dynamic-FACT: a few of the encoders' weights learn to reconstruct a document before it is translated."""

"""Dynamic-FACT: adapting the encoders to a document by reconstructing it."""

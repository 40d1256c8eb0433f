"""Changing a model for one document. Dynamic-FACT is here, and AdaDPI in `adadpi`."""

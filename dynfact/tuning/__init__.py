"""`dynfact tune`: learning a memory, and the training of AdaDPI's appendices A.3 and A.7."""

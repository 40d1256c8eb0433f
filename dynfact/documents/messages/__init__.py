"""The messages of a program: their placeholders, plural forms and access keys, and the catalogues that hold them."""

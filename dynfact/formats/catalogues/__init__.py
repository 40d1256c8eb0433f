"""What the formats of message catalogues share."""

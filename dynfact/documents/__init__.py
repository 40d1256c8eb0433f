"""Documents as text: reading, writing and cutting them."""

"""Score rows as they arrive, and keep learning from them."""

"""X-means, for users and for the clustered forests."""

"""What every detector shares: input checks, thresholds, threads and model files."""

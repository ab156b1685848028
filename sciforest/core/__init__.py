"""What every detector shares: methods, models, thresholds and the scikit-learn shell."""

"""The page that `sciforest score --report` writes."""

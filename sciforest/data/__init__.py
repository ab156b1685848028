"""Tables in memory, and how their columns become numbers."""

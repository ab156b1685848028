"""`Blend`, and the members that only it uses."""

"""Plain data that the control world and the author world exchange."""

"""What happens next in a run: pure decisions with no I/O, no clock and no SQL."""

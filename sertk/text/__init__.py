"""Text: its normal form, its words and windows, and simulated recognition errors."""

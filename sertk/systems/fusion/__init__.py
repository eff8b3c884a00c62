"""A calibrated fusion of other systems, which serves both `fusion` and `best`."""

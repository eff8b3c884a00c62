"""The front end that training and prediction share, and its archives."""

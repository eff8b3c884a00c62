"""A model directory and audio in, emotions out."""

"""sertk tells how a speaker feels."""

__version__ = "0.1.0"

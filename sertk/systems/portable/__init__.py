"""The built-in model's system: a linear head that is made to carry over to other corpora."""

"""Array jobs, with the command line of Kaldi's run.pl."""

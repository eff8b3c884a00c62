"""Times sertk beside its peers, in one run and on one thread each."""

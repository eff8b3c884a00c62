"""Any emotion model, corrected from a few labelled clips of a new domain."""

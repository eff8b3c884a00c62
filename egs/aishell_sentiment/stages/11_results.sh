# shellcheck shell=bash disable=SC2154
# Print the tables of results, and draw the figures
sertk report-results exp

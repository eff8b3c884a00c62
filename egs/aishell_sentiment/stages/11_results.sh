# shellcheck shell=bash disable=SC2154
# Print the tables of results, and write the report
[[ $validate == false ]] || return 0
sertk report-results exp

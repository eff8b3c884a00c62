# shellcheck shell=bash disable=SC2154
# Print the table of results, and write the report
[[ $validate == false ]] || return 0
for system in "${chosen_systems[@]}"; do needs 13 "exp/$system/metrics.json"; done
echo
sertk report-results exp

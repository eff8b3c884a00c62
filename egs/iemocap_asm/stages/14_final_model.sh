# shellcheck shell=bash disable=SC2154
# Fit a last model on all speakers
[[ $validate == false ]] || return 0
needs 2 data/folds
for system in "${known_systems[@]}"; do
  ! wants "$system" || train_system "$system" all
done

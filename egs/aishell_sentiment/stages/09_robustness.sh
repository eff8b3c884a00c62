# shellcheck shell=bash disable=SC2154
# Measure their accuracy under simulated recognition errors
# systems: rnn bilstm word2vec_bilstm ernie ernie_bilstm
for system in "${text_systems[@]}"; do
  wants "$system" || continue
  needs 8 "exp/$system/model"
  launch "${network_job[@]}" "exp/log/robustness_$system.log" \
    sertk measure-robustness --config exp/config.yaml --cache exp/cache \
    "exp/$system/model" data/text "exp/$system/robustness"
done

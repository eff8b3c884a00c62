# shellcheck shell=bash disable=SC2154
# Train and test the text classifiers
# systems: rnn bilstm word2vec_bilstm ernie ernie_bilstm
needs 7 data/text
for system in "${text_systems[@]}"; do
  wants "$system" || continue
  launch_training "${network_job[@]}" "exp/log/train_$system.log" \
    sertk train-text --config exp/config.yaml --cache exp/cache "$system" data/text "exp/$system/model"
  test_on_text "$system" data/text "exp/$system"
done

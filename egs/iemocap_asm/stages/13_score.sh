# shellcheck shell=bash disable=SC2154
# Score the predictions
for system in "${known_systems[@]}"; do
  wants "$system" || continue
  needs_each_fold "$(stage_of "$system")" "exp/$system/JOB/model/predictions.tsv"
  sertk merge-predictions data/folds "${expanded[@]}" "exp/$system/predictions.tsv"
  printf '\n%s, on ' "$system"
  sertk score-predictions data/folds "exp/$system"/{predictions.tsv,metrics.json}
  [[ $validate == true ]] || continue
  needs_each_fold "$(stage_of "$system")" "$(validated_model_of "$system")"
  sertk score-validation data/folds "${expanded[@]/%//validation.tsv}" "exp/$system/validation.json"
done

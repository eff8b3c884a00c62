# shellcheck shell=bash disable=SC2154
# How each system is trained. In these functions RUN is JOB, for every fold; held/JOB, for every
# fold with its validation speakers kept out; or all, for the last model, of all speakers.

folds() { count_numbered data/folds/JOB.tsv; }

needs_each_fold() { # STAGE PATTERN
  needs 2 data/folds
  expand "$2" "$(folds)"
  needs "$1" "${expanded[@]}"
}

members_of() { sertk list-members --config exp/config.yaml "$1"; }

add_fusion_members() {
  local system member names
  validate_asm=$validate
  for system in fusion best; do
    wants $system || continue
    names=$(members_of $system) # apart from the loop, which would hide its failure
    for member in $names; do
      chosen_systems+=("$member")
      [[ $member != asm ]] || validate_asm=true
    done
  done
}

# Empty where the folds' validation speakers are never trained on; else the name of their copies.
held() { [[ ! -d data/folds/held ]] || echo held/; }

# Loading the libraries can take longer than a small corpus's fold, so there are no more jobs than
# can run at once, and each takes its folds in turn.
fold_jobs() {
  local count at_once=$nj
  count=$(folds)
  [[ -n $at_once || -n $queue ]] || at_once=$(nproc 2>/dev/null || echo "$count")
  : "${at_once:=$count}"
  echo $((at_once < count ? at_once : count))
}

launch_run() { # RUN LOG_NAME MEMORY, then options of run.pl, and commands joined by --then
  local run=$1 log=exp/log/$2.${1//\//.}.log asked=(--mem "$3") range=() jobs
  shift 3
  while [[ $1 == --* ]]; do asked+=("$1" "$2") && shift 2; done
  if contains --gpu "${asked[@]}"; then # a network's training is long enough for a job of its own
    [[ $run == all ]] || range=(JOB=1:"$(folds)")
    launch_training "${asked[@]}" ${range[@]+"${range[@]}"} "$log" sertk "$@"
  elif [[ $run == all ]]; then
    launch "${asked[@]}" "$log" sertk repeat "$@"
  else
    jobs=$(fold_jobs)
    launch "${asked[@]}" JOB=1:"$jobs" "$log" \
      sertk repeat --share JOB/"$jobs" FOLD=1:"$(folds)" "${@//JOB/FOLD}"
  fi
}

model_of() { # SYSTEM RUN
  if [[ $2 == all ]]; then echo "exp/$1/model"; else echo "exp/$1/$2/model"; fi
}

validated_model_of() { # SYSTEM: each fold's model that has a validation.tsv
  if [[ $1 == asm ]]; then model_of asm "$(held)JOB"; else model_of "$1" JOB; fi
}

each_asm_run() { # STEP. Validating asm takes units of its own, as its units learn from labels.
  "$1" JOB
  [[ $validate_asm == false || -z $(held) ]] || "$1" held/JOB
}

asm_step() { # STEP RUN: adds the step's command to `steps`
  local run=exp/asm/$2 fold=data/folds/$2.tsv config=(--config exp/config.yaml)
  case $1 in
    init_units) steps+=(--then init-units "${config[@]}" data/mfcc "$fold" "$run/init") ;;
    train_units) steps+=(--then train-units "${config[@]}" data/mfcc "$run"/{init,units}) ;;
    decode_units) steps+=(--then decode-units data/mfcc "$run"/{units,decode}) ;;
    train_lsa) steps+=(--then train-lsa "${config[@]}" "$run/decode" "$fold" "$run/lsa") ;;
    train_dnn) steps+=(--then train-dnn "${config[@]}" "$run/lsa" "$fold" "$run/dnn") ;;
    assemble) steps+=(--then assemble-asm "$run"/{units,lsa,dnn} "$(model_of asm "$2")") ;;
  esac
}

asm_steps() { # RUN, then the steps that one process takes in turn
  local run=$1 step steps=() threads=()
  for step in "${@:2}"; do asm_step "$step" "$run"; done
  # A queue grants one core unless asked, and a large corpus has shards for more.
  [[ -z $queue || $2 != *_units ]] || is_small || threads=(--num-threads "$num_threads")
  launch_run "$run" "$2" 4G ${threads[@]+"${threads[@]}"} "${steps[@]:1}"
}

init_units() { asm_steps "$1" init_units; }
train_units() { asm_steps "$1" train_units; }
train_lsa() { asm_steps "$1" train_lsa; }
train_dnn() { asm_steps "$1" train_dnn assemble; }

decoding_shards() {
  awk -v size="${SERTK_FRAMES_PER_JOB:-5000000}" '{ frames += $2 }
    END { count = int((frames - 1) / size) + 1; print (count < 512 ? count : 512) }' \
    data/mfcc/utt2num_frames
}

is_small() { (($(decoding_shards) == 1)); }

decode_units() { # RUN. A large corpus is cut by duration, and a job decodes its part for each fold.
  local shards run=exp/asm/${1//JOB/FOLD} name=${1//JOB/folds} range=()
  shards=$(decoding_shards)
  if ((shards == 1)); then
    asm_steps "$1" decode_units
    return
  fi
  [[ $1 == all ]] || range=(FOLD=1:"$(folds)")
  launch --mem 2G JOB=1:"$shards" "exp/log/decode_shards.${name//\//.}.JOB.log" \
    sertk repeat ${range[@]+"${range[@]}"} \
    decode-units --shard JOB/"$shards" data/mfcc "$run"/{units,decode_shards/JOB}
  expand "$run/decode_shards/JOB" "$shards"
  sertk repeat ${range[@]+"${range[@]}"} merge-units "${expanded[@]}" "$run/decode"
}

train_asm() { # RUN
  if is_small; then
    asm_steps "$1" init_units train_units decode_units train_lsa train_dnn assemble
  else
    asm_steps "$1" init_units train_units
    decode_units "$1"
    asm_steps "$1" train_lsa train_dnn assemble
  fi
}

train_system() { # SYSTEM RUN
  local system=$1 run=$2 fold=$2 features before=() after=()
  features=data/$(features_of "$system")
  case $system in
    asm)
      needs 3 data/mfcc
      train_asm "$run"
      return
      ;;
    fusion | best)
      train_fusion "$@"
      return
      ;;
    fcn)
      before=(--gpu 1)
      [[ $run == all ]] || fold=$(held)$run
      ;;
    words) features=data/corpus ;;
    encoder | large_encoder) features=data/$system after=(--encoder "data/pretrained/$system") ;;
  esac
  needs 2 data/folds
  needs 3 "$features"
  launch_run "$run" "train_$system" 4G ${before[@]+"${before[@]}"} \
    train-system --config exp/config.yaml ${after[@]+"${after[@]}"} \
    "$system" "$features" "data/folds/$fold.tsv" "$(model_of "$system" "$run")"
}

# A fold's weights come from its validation speakers, and the last model's from the folds' tests.
train_fusion() { # SYSTEM RUN
  local member held_out members=()
  for member in $(members_of "$1"); do
    if [[ $2 == all ]]; then
      held_out=exp/$member/predictions.tsv
      needs 13 "$held_out"
    else
      held_out=$(validated_model_of "$member")
      needs_each_fold "$(stage_of "$member")" "$held_out"
    fi
    members+=(--member "$(model_of "$member" "$2")" "$held_out")
  done
  launch_run "$2" "train_$1" 2G \
    train-fusion "${members[@]}" "$1" data/corpus "data/folds/$2.tsv" "$(model_of "$1" "$2")"
}

stage_file_of() { # SYSTEM: the stage that leaves its folds' models
  grep -lE "^# systems:.* $1( |\$)" "$recipe"/stages/*.sh | tail -n 1
}

stage_of() { stage_number "$(stage_file_of "$1")"; }

features_of() { # SYSTEM: the kind that its stage names in a line "# features: KIND"
  sed -n 's/^# features: //p' "$(stage_file_of "$1")"
}

wants_features() { # KIND
  local system
  for system in "${chosen_systems[@]}"; do [[ $(features_of "$system") != "$1" ]] || return 0; done
  return 1
}

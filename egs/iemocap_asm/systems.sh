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
  local system member
  validate_asm=$validate
  for system in fusion best; do
    wants $system || continue
    for member in $(members_of $system); do
      chosen_systems+=("$member")
      [[ $member != asm ]] || validate_asm=true
    done
  done
}

# Empty where the folds' validation speakers are never trained on; else the name of their copies.
held() { [[ ! -d data/folds/held ]] || echo held/; }

launch_run() { # RUN LOG_NAME MEMORY, then options of run.pl and the command
  local range=() run=$1 name=$2 memory=$3 gpu=()
  shift 3
  [[ $run == all ]] || range=(JOB=1:"$(folds)")
  [[ $1 != --gpu ]] || { gpu=("$1" "$2") && shift 2; }
  launch --mem "$memory" ${gpu[@]+"${gpu[@]}"} ${range[@]+"${range[@]}"} \
    "exp/log/$name.${run//\//.}.log" "$@"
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

init_units() {
  launch_run "$1" init_units 4G \
    sertk init-units --config exp/config.yaml data/mfcc "data/folds/$1.tsv" "exp/asm/$1/init"
}

train_units() {
  launch_run "$1" train_units 4G \
    sertk train-units --config exp/config.yaml data/mfcc "exp/asm/$1"/{init,units}
}

decode_units() {
  launch_run "$1" decode_units 2G sertk decode-units data/mfcc "exp/asm/$1"/{units,decode}
}

train_lsa() {
  launch_run "$1" train_lsa 2G \
    sertk train-lsa --config exp/config.yaml "exp/asm/$1/decode" "data/folds/$1.tsv" "exp/asm/$1/lsa"
}

train_dnn() {
  launch_run "$1" train_dnn 2G \
    sertk train-dnn --config exp/config.yaml "exp/asm/$1/lsa" "data/folds/$1.tsv" "exp/asm/$1/dnn"
  launch_run "$1" assemble_asm 1G \
    sertk assemble-asm "exp/asm/$1"/{units,lsa,dnn} "$(model_of asm "$1")"
}

train_system() { # SYSTEM RUN
  local system=$1 run=$2 fold=$2 features=data/$1 before=() after=() step
  case $system in
    asm)
      needs 3 data/mfcc
      for step in init_units train_units decode_units train_lsa train_dnn; do $step "$run"; done
      return
      ;;
    fusion | best)
      train_fusion "$@"
      return
      ;;
    fcn)
      features=data/spectrogram before=(--gpu 1)
      [[ $run == all ]] || fold=$(held)$run
      ;;
    asm_plus) features=data/prosody ;;
    words) features=data/corpus ;;
    *) after=(--encoder "data/pretrained/$system") ;;
  esac
  needs 2 data/folds
  needs 3 "$features"
  launch_run "$run" "train_$system" 4G ${before[@]+"${before[@]}"} \
    sertk train-system --config exp/config.yaml ${after[@]+"${after[@]}"} \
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
    sertk train-fusion "${members[@]}" "$1" data/corpus "data/folds/$2.tsv" "$(model_of "$1" "$2")"
}

stage_of() { # SYSTEM: the stage that leaves its folds' models
  case $1 in
    asm) echo 8 ;;
    fcn) echo 9 ;;
    asm_plus) echo 10 ;;
    fusion | best) echo 12 ;;
    *) echo 11 ;;
  esac
}

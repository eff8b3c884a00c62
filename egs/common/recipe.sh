# shellcheck shell=bash disable=SC2034
# What every recipe shares: the common options, the work directory and the stage loop.
# A run.sh sets `recipe` to its own folder, sources this, defines its stages, and calls
# parse_options, begin_run and run_stages. A stage is a file stages/NN_name.sh.

: "${recipe:?}"
common=$recipe/../common
# shellcheck source=egs/common/path.sh
. "$common/path.sh"
# shellcheck source=egs/common/cmd.sh
. "$common/cmd.sh"
# shellcheck source=egs/common/options.sh
. "$common/options.sh"

stage=1 stop_stage='' corpus='' corpus_dir='' encoding='' work_dir='' systems='' known_systems=''
nj='' num_gpus=1 num_nodes=1 num_threads='' download='' validate='' embed_corpus=''
options="stage stop_stage corpus corpus_dir encoding work_dir systems config set"
options+=" nj cmd num_gpus num_nodes num_threads"
switches="download validate embed_corpus"
recipe_help='' more_help='' more_conf='' caller_dir=$PWD
settings=() corpus_dirs=() titles=() work_dir_options=(--path-sh "$common/path.sh")

print_help() {
  cat <<EOF
$recipe_help

Options:
  --corpus NAME       the speech corpus (default: $corpus)
  --corpus-dir DIR    where it is; it is only read
  --download          get a freely published corpus instead
  --encoding NAME     of the corpus's tables and transcripts (default: utf-8)
  --work-dir DIR      where data/, exp/ and downloads/ go (default: work/CORPUS)
  --systems A,B       of $known_systems (default: ${systems:-all that the given corpora allow})
  --config FILE       YAML laid over the defaults and conf/CORPUS.yaml; may be repeated
  --set KEY=VALUE     one setting, laid over those, such as mfcc.cepstra=16; may be repeated
  --validate          to compare settings: score validation data too; no last model, no report
  --embed-corpus      put some of the corpus's clips and texts into the report
  --stage N           the first stage to run
  --stop-stage N      the last stage to run
  --nj N              how many jobs run at once (default: one for each core; on a cluster, all)
  --cmd "..."         what launches them, such as "sertk launch --slurm" (default: $cmd, from cmd.sh)
  --num-gpus N        how many train a network, on each node (default: 1); 0 keeps all jobs on CPUs
  --num-nodes N       how many Slurm nodes train a network (default: 1)
  --num-threads N     for a job that is --threaded (default: the cores here, up to 8)$more_help

Stages, each of which skips what is up to date:
EOF
  for number in "${!titles[@]}"; do printf '  %2d  %s\n' "$number" "${titles[number]}"; done
}

define_stage() { # NUMBER TITLE OUTPUTS; a command that misses one of the outputs names the stage
  titles[$1]=$2
  work_dir_options+=(--stage "$1" "$3")
}

use_corpus() { # STAGE OUTPUT NAME DIR; a work directory keeps to one corpus for each output
  [[ $3 =~ ^[a-z0-9_]+$ ]] || die "'$3' is no corpus's name; give a folder with --corpus-dir"
  require_numbers stage
  [[ $stage -gt $1 && -z $4 ]] || work_dir_options+=(--corpus "$2" "$3" "$4")
}

wants() { # whether any of these systems was asked for
  local system
  for system; do ! contains "$system" "$systems" || return 0; done
  return 1
}

begin_stage() { # [SYSTEM...]; fails if the stage is only for systems that were not asked for
  (($# == 0)) || wants "$@" || return 1
  echo "$(date '+%F %T') stage $number: ${titles[number]:-}" >&2
}

check_options() {
  local last name
  for last in "${!titles[@]}"; do :; done
  require_numbers stage stop_stage nj num_gpus num_nodes num_threads
  : "${stop_stage:=$last}"
  ((stage <= last)) || die "there is no stage $stage; the last is $last"
  ((stage <= stop_stage)) || die "--stage $stage comes after --stop-stage $stop_stage"
  for name in nj num_nodes num_threads; do
    [[ ${!name} != 0 ]] || die "--${name//_/-} must be 1 or more"
  done
  [[ -z $corpus_dir || -z $download ]] || die "give --corpus-dir or --download, not both"
  systems=${systems//,/ }
  for name in $systems; do
    contains "$name" "$known_systems" || die "unknown system '$name'; choose from $known_systems"
  done
}

begin_run() {
  local name defaults=(--output)
  check_options
  # From here on, $cmd is `sertk launch`, which hands its jobs to the launcher that --cmd named.
  export SERTK_CMD=$cmd SERTK_NJ=$nj SERTK_NUM_GPUS=$num_gpus SERTK_NUM_NODES=$num_nodes
  export SERTK_NUM_THREADS=$num_threads SERTK_CALLER_DIR=$PWD SERTK_RECIPE_DIR=$recipe
  cmd="sertk launch"
  [[ $num_gpus != 0 ]] || export CUDA_VISIBLE_DEVICES=

  work_dir=$(absolute "${work_dir:-work/$corpus}")
  sertk prepare-work-dir "${work_dir_options[@]}" "$work_dir"
  # Only this shell holds descriptor 9, as the stages run with it closed, so any end frees the lock.
  exec 9<>"$work_dir/.sertk.lock"
  sertk lock-work-dir "$work_dir/.sertk.lock" <&9
  trap 'rm -f "$work_dir/.sertk.lock"' EXIT
  trap 'exit 130' INT
  export SERTK_RECIPE_PID=$$

  defaults+=("$work_dir/exp/config.yaml")
  for name in default "$corpus" $more_conf; do
    [[ ! -f $recipe/conf/$name.yaml ]] || defaults+=(--config "$recipe/conf/$name.yaml")
  done
  [[ -z $encoding ]] || settings+=(--set "corpus.encoding=$encoding")
  sertk merge-config "${defaults[@]}" ${settings[@]+"${settings[@]}"}
  cd "$work_dir" || exit
}

run_stages() { # FIRST LAST: those of them that --stage and --stop-stage leave
  local file number
  for file in "$recipe"/stages/*.sh; do
    number=${file##*/}
    number=$((10#${number%%_*}))
    ((stage <= number && number <= stop_stage && $1 <= number && number <= $2)) || continue
    # shellcheck source=/dev/null
    . "$file" 9<&-
  done
}

end_run() { echo "$(date '+%F %T') done; the files are in $work_dir" >&2; }

# shellcheck shell=bash disable=SC2034
# What every recipe shares: the common options, the work directory and the stage loop.
# A recipe's run.sh sets `recipe` to its own directory, sources this, and calls
# parse_options, begin_run and run_stages.
#
# A stage is a file stages/NN_name.sh, which is sourced in the work directory. Its second line
# describes it, and a line "# systems: A B" limits it to runs that ask for one of those.
: "${recipe:?}"
common=$recipe/../common
# shellcheck source=egs/common/path.sh
. "$common/path.sh"
# shellcheck source=egs/common/cmd.sh
. "$common/cmd.sh"
# shellcheck source=egs/common/options.sh
. "$common/options.sh"
# shellcheck source=egs/common/jobs.sh
. "$common/jobs.sh"

stage=1 stop_stage='' corpus='' corpus_dir='' download=false validate=false encoding=''
work_dir='' systems='' nj='' num_gpus=1 num_nodes=1 num_threads=''
layers=()    # the user's arguments to merge-config
more_conf=() # names of files in conf/ that apply beside the corpus's
options=(stage stop_stage corpus corpus_dir encoding work_dir systems config nj cmd)
options+=(num_gpus num_nodes num_threads)
switches=(download validate)
known_systems=()
recipe_help='' more_help=''

print_help() {
  cat <<EOF
$recipe_help

Options:
  --corpus NAME       the speech corpus (default: $corpus)
  --corpus-dir DIR    where it is; it is only read
  --download          get a freely published corpus instead
  --encoding NAME     of the corpus's tables and transcripts (default: utf-8)
  --work-dir DIR      where data/, exp/ and downloads/ go (default: work/CORPUS)
  --systems A,B       of ${known_systems[*]} (default: ${systems:-all that the given corpora allow})
  --config FILE       YAML laid over the defaults and conf/CORPUS.yaml; may be repeated
  --validate          to compare settings: score validation speakers too, and skip the last model
  --stage N           the first stage to run
  --stop-stage N      the last stage to run
  --nj N              how many jobs run at once (default: one for each core; on a cluster, all)
  --cmd "..."         what launches them, such as "sertk launch --slurm" (default: $cmd, from cmd.sh)
  --num-gpus N        how many train a network, on each node (default: 1); 0 keeps all jobs on CPUs
  --num-nodes N       how many Slurm nodes train a network (default: 1)
  --num-threads N     for a job of the recogniser, a text system or, on a cluster, a large corpus's
                      units (default: the cores here, up to 8)$more_help

Stages, each of which skips what is up to date:
EOF
  local file
  for file in "$recipe"/stages/*.sh; do
    printf '  %2d  %s\n' "$(stage_number "$file")" "$(stage_title "$file")"
  done
}

stage_number() {
  local name=${1##*/}
  echo "$((10#${name%%_*}))"
}

stage_title() { sed -n '2s/^# //p' "$1"; }

log() { echo "$(date '+%F %T') $*" >&2; }

wants() { # whether any of these systems was asked for
  local system
  for system; do ! contains "$system" "${chosen_systems[@]}" || return 0; done
  return 1
}

needs() { # STAGE, then the files that it makes
  local maker=$1 path
  shift
  for path; do
    [[ -e $path ]] || die "$work_dir/$path is missing; run stage $maker first (--stage $maker)"
  done
}

count_numbered() { # PATTERN with JOB in it: how many such paths exist, counting from 1
  local count=0
  while [[ -e ${1//JOB/$((count + 1))} ]]; do count=$((count + 1)); done
  echo "$count"
}

expand() { # PATTERN COUNT: sets `expanded` to the paths for JOB from 1 to COUNT
  local job
  expanded=()
  for ((job = 1; job <= $2; job++)); do expanded+=("${1//JOB/$job}"); done
}

check_options() {
  local stages=("$recipe"/stages/*.sh) last system count
  last=$(stage_number "${stages[${#stages[@]} - 1]}")
  require_numbers stage stop_stage nj num_gpus num_nodes num_threads
  : "${stop_stage:=$last}"
  ((stage <= last)) || die "there is no stage $stage; the last is $last"
  ((stage <= stop_stage)) || die "--stage $stage comes after --stop-stage $stop_stage"
  for count in nj num_nodes num_threads; do
    [[ ${!count} != 0 ]] || die "--${count//_/-} must be 1 or more"
  done
  [[ -z $corpus_dir || $download == false ]] || die "give --corpus-dir or --download, not both"
  corpus=$(lower_case "$corpus")
  [[ $corpus =~ ^[a-z0-9_]+$ ]] || die "--corpus takes a name; give a folder with --corpus-dir"
  IFS=', ' read -ra chosen_systems <<<"$(lower_case "$systems")"
  for system in "${chosen_systems[@]:-}"; do
    contains "$system" "${known_systems[@]}" ||
      die "unknown system '$system'; choose from ${known_systems[*]}"
  done
  choose_launcher
}

# Jobs get only relative paths of our own, so no name of the user's passes through a shell.
enter_work_dir() {
  local name defaults=()
  : "${work_dir:=work/$corpus}"
  make_absolute work_dir corpus_dir
  for name in default "$corpus" ${more_conf[@]+"${more_conf[@]}"}; do
    [[ ! -f $recipe/conf/$name.yaml ]] || defaults+=(--config "$recipe/conf/$name.yaml")
  done
  lock_work_dir
  sertk merge-config ${defaults[@]+"${defaults[@]}"} ${layers[@]+"${layers[@]}"} \
    ${encoding:+--set "corpus.encoding=$encoding"} --output "$work_dir/exp/config.yaml"
  export SERTK_CALLER_DIR=$PWD # where the relative paths in a user's wav.scp start
  cd "$work_dir" || exit
  write_job_path
}

# Only this shell holds descriptor 9, as the stages run with it closed, so any end frees the lock.
lock_work_dir() {
  mkdir -p "$work_dir"
  exec 9<>"$work_dir/.lock"
  sertk lock-work-dir "$work_dir/.lock" <&9
  trap 'rm -f "$work_dir/.lock"' EXIT
  trap 'exit 130' INT
  export SERTK_RECIPE_PID=$$
}

begin_run() {
  check_options
  enter_work_dir
}

run_stages() {
  local file number only
  for file in "$recipe"/stages/*.sh; do
    number=$(stage_number "$file")
    read -ra only <<<"$(sed -n 's/^# systems: //p' "$file")"
    ((stage <= number && number <= stop_stage)) || continue
    ((${#only[@]} == 0)) || wants "${only[@]}" || continue
    log "stage $number: $(stage_title "$file")"
    export SERTK_STAGE="stage $number"
    # shellcheck source=/dev/null
    . "$file" 9<&-
  done
  log "done; the files are in $work_dir"
}

prepare_corpus() { # NAME DIR OUTPUT; with an empty DIR, the corpus is fetched
  local name=$1 directory=$2 permission=()
  if [[ -z $directory ]]; then
    directory=downloads/$name
    [[ $download == false ]] || permission=(--download)
    sertk fetch-corpus --config exp/config.yaml ${permission[@]+"${permission[@]}"} "$name" "$directory"
  fi
  launch_with_users_paths "exp/log/prepare_${3##*/}.log" \
    sertk prepare-corpus --config exp/config.yaml "$name" "$directory" "$3"
}

dump_features() { # CORPUS OUTPUT, then options of dump-feats
  local shards gpu=()
  [[ ${4:-} != encoder && ${4:-} != portable ]] || gpu=(--gpu 1)
  shards=$(count_numbered "$1/shards/JOB.json")
  launch --mem 2G ${gpu[@]+"${gpu[@]}"} JOB=1:"$shards" "exp/log/dump_${2##*/}.JOB.log" \
    sertk dump-feats --config exp/config.yaml "${@:3}" "$1/shards/JOB.json" "${2}_shards/JOB"
  expand "${2}_shards/JOB" "$shards"
  sertk merge-feats "${expanded[@]}" "$2"
}

# shellcheck shell=bash disable=SC2034,SC2154
# How a stage's jobs reach the launcher that --cmd names.

MOST_DEFAULT_THREADS=8
PATH_SH_MARK="# Written by run.sh for its jobs. Delete this line to keep your own changes."

choose_launcher() {
  # As in Kaldi, --cmd is shell text, which may quote its own options.
  launcher=()
  eval "launcher=($cmd)"
  ((${#launcher[@]})) || die "--cmd needs a value"
  [[ ${launcher[0]} != */* ]] || make_absolute 'launcher[0]'
  command -v "${launcher[0]}" >/dev/null || die "--cmd: there is no command '${launcher[0]}'"
  case "${launcher[0]##*/} ${launcher[*]:1} " in
    slurm.pl\ * | *\ --slurm\ *) queue=slurm ;;
    sertk\ launch\ * | run.pl\ *) queue='' ;;
    queue.pl\ *) queue=queue ;;
    *) queue=other ;;
  esac
  [[ -n $queue || $num_nodes == 1 ]] || die "--num-nodes needs a --cmd that submits to Slurm"
  [[ $num_gpus != 0 ]] || export CUDA_VISIBLE_DEVICES=
  place_queue_config
  choose_threads
}

# The launcher runs in the work directory, but its config lies by the caller or by the recipe.
place_queue_config() {
  local n given='' config=conf/$queue.conf base
  for ((n = 1; n < ${#launcher[@]}; n++)); do
    case ${launcher[n]} in
      --config) given=$((n + 1)) config=${launcher[n + 1]:-} ;;
      --config=*) given=$n config=${launcher[n]#*=} ;;
    esac
  done
  [[ $config != /* ]] || return 0
  for base in "$PWD" "$recipe"; do
    [[ -f $base/$config ]] || continue
    if [[ -n $given ]]; then
      launcher[given]=${launcher[given]%"$config"}$base/$config
    else
      launcher+=(--config "$base/$config")
    fi
    return
  done
}

# The last bits of a network's weights depend on its threads, so every launcher gets one number.
choose_threads() {
  if [[ -z $num_threads && " ${launcher[*]} " =~ \ --num-threads[\ =]([1-9][0-9]*)\  ]]; then
    num_threads=${BASH_REMATCH[1]}
  elif [[ -z $num_threads ]]; then
    num_threads=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
    ((num_threads <= MOST_DEFAULT_THREADS)) || num_threads=$MOST_DEFAULT_THREADS
  fi
  network_job=(--gpu 1 --mem 8G --num-threads "$num_threads")
}

# Kaldi's slurm.pl and queue.pl source ./path.sh, and pass on no variable but PATH.
write_job_path() {
  local name
  [[ -n $queue ]] || return 0
  [[ ! -s path.sh || $(head -n 1 path.sh) == "$PATH_SH_MARK" ]] || return 0
  {
    echo "$PATH_SH_MARK"
    for name in SERTK_PYTHON SERTK_CALLER_DIR HF_HOME HF_HUB_OFFLINE; do
      [[ -z ${!name:-} ]] || printf 'export %s=%q\n' "$name" "${!name}"
    done
    [[ $num_gpus != 0 ]] || echo "export CUDA_VISIBLE_DEVICES="
    # shellcheck disable=SC2016
    echo 'export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-${NSLOTS:-${OMP_NUM_THREADS:-1}}}'
    printf '. %q\n' "$common/path.sh"
  } >.path.sh
  if cmp -s .path.sh path.sh; then rm .path.sh; else mv .path.sh path.sh; fi
}

# Takes the arguments of run.pl, options first. Here --mem, in G, is for one process.
launch() { launch_processes 1 "$@"; }

launch_training() { # the same, for a command that several GPUs can share
  local processes=$((num_gpus > 1 ? num_gpus : 1)) before=()
  while [[ $1 != sertk ]]; do before+=("$1") && shift; done
  ((processes * num_nodes == 1)) ||
    set -- sertk torchrun --num-gpus "$processes" --num-nodes "$num_nodes" "${@:2}"
  ((num_nodes == 1)) || before=(--num-nodes "$num_nodes" "${before[@]}")
  launch_processes "$processes" "${before[@]}" "$@"
}

launch_processes() { # how many there are in each job, then the arguments of `launch`
  local processes=$1 asked=() threads=1 memory=''
  shift
  while [[ $1 == --* ]]; do
    case $1 in
      --gpu) ((num_gpus == 0)) || asked+=(--gpu $(($2 * processes))) ;;
      --mem) memory=$2 ;;
      --num-threads) threads=$2 && asked+=("$1" "$2") ;;
      *) asked+=("$1" "$2") ;;
    esac
    shift 2
  done
  ((threads >= processes)) || { threads=$processes && asked+=(--num-threads "$threads"); }
  # A queue counts memory for each thread.
  [[ $memory != *G ]] || ((threads == 1)) || memory=$((${memory%G} * 1024 * processes / threads))M
  [[ -z $memory ]] || asked+=(--mem "$memory")
  [[ -z $nj || $1 != *=* ]] || asked+=(--max-jobs-run "$nj")
  if [[ ${launcher[0]##*/} == run.pl ]]; then # which leaves each job to take every core
    OMP_NUM_THREADS=$threads "${launcher[@]}" ${asked[@]+"${asked[@]}"} "$@"
  else
    "${launcher[@]}" ${asked[@]+"${asked[@]}"} "$@"
  fi
}

# A launcher would hand these paths to a shell as they are, so they travel in a script. With no
# queue the command runs directly, which shows its messages as they come.
launch_with_users_paths() { # LOG, then a command that skips what is up to date
  local log=$1 script=${1%.log}.sh
  shift
  if [[ -z $queue ]]; then
    "$@"
  elif ! SERTK_CHECK_ONLY=1 "$@" 2>/dev/null; then
    mkdir -p "${log%/*}"
    printf '%q ' "$@" >"$script"
    launch --mem 4G --num-threads "$num_threads" "$log" bash "$script"
    sed '/^#/d' "$log" >&2
  fi
}

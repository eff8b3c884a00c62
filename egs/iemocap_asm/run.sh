#!/usr/bin/env bash
# Emotion from the sound of speech, by the acoustic segment model of Zheng et al. (2021) and beyond.
set -euo pipefail
recipe=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=egs/common/recipe.sh
. "$recipe/../common/recipe.sh"
# shellcheck source=egs/iemocap_asm/systems.sh
. "$recipe/systems.sh"

corpus=iemocap systems=asm encoder=''
options+=(encoder)
read -ra known_systems <<<"$(sed -n 's/^# systems: //p' "$recipe"/stages/*.sh | awk '
  { for (n = 1; n <= NF; n++) if (!seen[$n]++) printf "%s ", $n }')"
recipe_help="Trains and scores emotion systems on unheard speakers, and leaves a model of each.
Corpora: iemocap, emodb, ravdess, cremad, casia, folder, kaldi, lhotse, demo.

Example: run.sh --corpus emodb --download --systems asm,asm_plus"
more_help="
  --encoder ID_OR_DIR the speech encoder of the system 'encoder' (default: openai/whisper-base)"

parse_options "$@"
[[ -z $encoder ]] || layers+=(--set "encoder.name=$encoder")
begin_run
add_fusion_members
run_stages

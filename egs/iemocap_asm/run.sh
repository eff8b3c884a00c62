#!/usr/bin/env bash
# Emotion from the sound of speech, by the acoustic segment model of Zheng et al. (2021).
set -euo pipefail
recipe=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=egs/common/recipe.sh
. "$recipe/../common/recipe.sh"

corpus=iemocap
systems=asm
known_systems=(asm)
recipe_help="Trains and scores emotion systems on unheard speakers, and leaves a model of each.
Corpora: iemocap, emodb, ravdess, cremad, casia, folder, demo.

Example: run.sh --corpus emodb --download --systems asm"

folds() { count_numbered data/folds/JOB.tsv; }

needs_each_fold() { # STAGE PATTERN
  needs 2 data/folds
  expand "$2" "$(folds)"
  needs "$1" "${expanded[@]}"
}

parse_options "$@"
run_stages

#!/usr/bin/env bash
# The model that `sertk predict` uses by default, from corpora that allow commercial use.
set -euo pipefail

recipe=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=egs/common/recipe.sh
. "$recipe/../common/recipe.sh"

corpus=cremad systems=portable work_dir=work/builtin
# shellcheck disable=SC2034
second_corpus=emodb second_corpus_dir=''
options+=(second_corpus second_corpus_dir)
known_systems=(portable)
recipe_help="Trains the built-in model on two corpora, and scores how it carries from each to the other.
Example: run.sh --corpus-dir CREMA-D --second-corpus-dir emodb"
more_help="
  --second-corpus NAME  the smaller corpus (default: emodb); in --second-corpus-dir DIR, or downloaded"

parse_options "$@"
make_absolute second_corpus_dir
begin_run
run_stages

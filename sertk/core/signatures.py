"""How each output that is a single file begins, which tells an earlier one from a user's file."""

import re

HEAD_BYTES = 1 << 16

SETTINGS = re.compile(rb"seed: \d+\ncorpus:\n  variant: ")
PREDICTIONS = re.compile(rb"id[\t,]fold[\t,]reference[\t,]predicted[\t,]")
WORD_PREDICTIONS = re.compile(rb"id\tfold\treference\tpredicted\n")
METRICS = re.compile(rb'\{\n  ("ua": [^{]*"interval_95"|"ccc": [^}]*\},\n  "ccc_interval_95"): ')
VALIDATION_SCORES = re.compile(rb'\{\n  ("ua": [^{]*)?"n": \d+(\n\}|,\n  "ccc": )')
CORPUS_SCORES = re.compile(rb'\{\n  "measure": .*\n  "corpora": ')
WORD_METRICS = re.compile(rb'\{\n  "error_rate": ')
WORD_ERRORS = re.compile(rb"%WER .*\n%SER ")
ALIGNMENTS = re.compile(rb"(\S+) ref .*\n\1 hyp ")
RESULTS = re.compile(rb"[A-Z].*\n +corpus  ")
REPORT = re.compile(rb"(?s)<!doctype html>.*<title>sertk: results</title>")
SWEEP_TABLE = re.compile(rb"table\tpoint\tvalidation\ttest\n")
SWEEP_RESULTS = re.compile(rb'\{\}|\{\n  ".*": \[\n    \{\n      "point": ')

# Of `sertk predict`, and of its jobs. Subtitles and the like could be a user's, and have a record.
ANSWERS = re.compile(
    rb'(\[\n)?\{"file": ".*", "channel": \d+, .*"emotion": |\[\n\]\n\Z'
    rb"|file[,\t]channel[,\t](\w+[,\t])*emotion[,\t]"
    rb"|file  +(\w+  +)*emotion  "
    rb"|SPEAKER \S+ \d+ \d+\.\d{3} \d+\.\d{3} <NA> <NA> \S+ [01]\.\d{3} <NA>\n"
    rb"|<!doctype html>(?s:.*)<title>Emotion timeline</title>"
)
JOB_SCRIPT = re.compile(rb"((export|if|  export|fi).*\n)+exec .* -m sertk predict-shard ")
JOB_SHARD = re.compile(rb'\{\n  "directory": .*\n  "request": ')

# Kaldi's tables, by their first entry.
MATRICES = re.compile(rb"\S+ (\0B[FDC]M| \[\n)")
VECTORS = re.compile(rb"\S+ (\0B[FD]V| \[ )")
INTEGERS = re.compile(rb"\S+ (\0B\x04|\d[\d ]*(\n|\Z))")
INDEX = re.compile(rb"\S+ .+:\d+\n")

# shellcheck shell=bash disable=SC2034
# What launches the jobs, unless --cmd is given. It must take the command line of Kaldi's run.pl.
cmd="sertk launch"
# cmd="sertk launch --slurm --partition NAME --account NAME --time 4:00:00"
# cmd="slurm.pl --config conf/slurm.conf"

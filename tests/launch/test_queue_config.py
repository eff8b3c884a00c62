import pytest

from sertk.core.errors import UserError
from sertk.launch.jobs import parse_jobs
from sertk.launch.queue_config import QueueConfig, parse_config

SITE = """
command sbatch --export=PATH  # as at many sites
option num_threads=* --cpus-per-task $0 --hint 'no multithread'
option num_threads=1
default gpu=0
option gpu=0 -p shared
option gpu=* -p gpu --gres=gpu:$0
option long=true --time 7-0
"""


def sbatch(config, line):
    return config.with_built_in().arguments(parse_jobs([*line.split(), "log", "true"]).options)[1:]


def test_kaldis_options_and_the_sites_become_sbatchs():
    line = "--mem 16G --partition=a,b JOB=1 --mem 900M --num-threads 4 --gpu 2 --account lab"
    assert sbatch(QueueConfig(), line)[2:] == [
        "--mem-per-cpu=16G",
        "--partition=a,b",
        "--cpus-per-task=4",
        "--gres=gpu:2",
        "--account=lab",
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--num-threads 1 --mem 0", "-p|shared"),
        ("--gpu 2 --mem 1G", "-p|gpu|--gres=gpu:2|--mem-per-cpu=1G"),
        ("--num_threads 3", "-p|shared|--cpus-per-task|3|--hint|no multithread"),
    ],
)
def test_a_sites_rules_come_first(line, expected):
    assert sbatch(parse_config(SITE, "site"), line) == ["--export=PATH", *expected.split("|")]


def test_mistakes_are_named():
    with pytest.raises(UserError, match=r"--long yes: .* allows true"):
        sbatch(parse_config(SITE, "site"), "--long yes")
    with pytest.raises(UserError, match="site:2: expected"):
        parse_config("\noption gpu", "site")

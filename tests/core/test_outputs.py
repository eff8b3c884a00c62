import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sertk.core.errors import UserError
from sertk.core.files import whole_file
from sertk.core.outputs import CHECK_ONLY, build


def step(output, *inputs, settings=None, content="x"):
    """Whether the output was made anew."""
    made = []
    build(
        output,
        lambda partial: made.append((partial / "result").write_text(content)),
        inputs=inputs,
        settings=settings,
    )
    return bool(made)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_text("1")
    return tmp_path / "source"


def test_only_a_real_change_causes_work(tmp_path, source):
    output = tmp_path / "out"
    assert step(output, source)
    source.write_text("1")
    assert not step(output, source)
    source.write_text("2")
    assert step(output, source)
    assert step(output, source, settings=5)
    (output / "result").write_text("y")
    assert step(output, source, settings=5)
    (output / "result").unlink()
    assert step(output, source, settings=5)


def test_a_copied_tree_is_still_current(tmp_path):
    step(tmp_path / "a/first")
    step(tmp_path / "a/second", tmp_path / "a/first")
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    assert not step(tmp_path / "b/second", tmp_path / "b/first")


def test_a_stale_input_is_refused_with_the_stage_to_run(tmp_path, source, monkeypatch):
    monkeypatch.setenv("SERTK_STAGE", "stage 4")
    step(tmp_path / "first", source)
    monkeypatch.setenv("SERTK_STAGE", "stage 5")
    step(tmp_path / "second", tmp_path / "first")
    source.write_text("22")
    with pytest.raises(UserError, match=r"first: out of date.*source has changed; run stage 4"):
        step(tmp_path / "third", tmp_path / "second")


def test_a_failure_leaves_the_earlier_output_whole(tmp_path):
    def interrupted(partial):
        (partial / "result").write_text("half")
        raise KeyboardInterrupt

    step(tmp_path / "out", content="whole")
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "out", interrupted, inputs=[], settings=1)
    assert (tmp_path / "out/result").read_text() == "whole"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_users_files_are_never_lost(tmp_path, source):
    with pytest.raises(UserError, match="did not write"):
        step(tmp_path)
    step(tmp_path / "out")
    (tmp_path / "out/notes.txt").write_text("mine")
    assert step(tmp_path / "out", settings=2)
    assert (tmp_path / "out/notes.txt").read_text() == "mine"


def test_an_end_between_the_renames_loses_no_file_of_the_users(tmp_path):
    step(tmp_path / "out")
    shutil.copytree(tmp_path / "out", tmp_path / ".out.partial")
    (tmp_path / "out/notes.txt").write_text("mine")
    (tmp_path / "out").rename(tmp_path / ".out.old")
    assert step(tmp_path / "out", settings=2)
    assert (tmp_path / "out/notes.txt").read_text() == "mine"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_second_writer_waits_and_finds_the_work_done(tmp_path):
    def slowly(partial):
        started.set()
        time.sleep(0.15)
        (partial / "result").write_text("first")

    started = threading.Event()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(build, tmp_path / "out", slowly, inputs=[], settings=None)
        started.wait()
        assert not step(tmp_path / "out", content="second")
    first.result()
    assert (tmp_path / "out/result").read_text() == "first"


def test_a_check_writes_nothing(tmp_path, monkeypatch):
    step(tmp_path / "out")
    monkeypatch.setenv(CHECK_ONLY, "1")
    assert not step(tmp_path / "out")
    with pytest.raises(SystemExit):
        step(tmp_path / "deep/other")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_any_librarys_report_of_a_full_disk_gets_one_line(tmp_path):
    def fill(partial):
        raise RuntimeError("Error while serializing: No space left on device (os error 28)")

    step(tmp_path / "out", content="whole")
    with pytest.raises(UserError, match=r"out: not written, as the disk .* is full; free"):
        build(tmp_path / "out", fill, inputs=[], settings=1)
    assert (tmp_path / "out/result").read_text() == "whole"


def test_a_full_disk_names_the_file_and_keeps_the_old_one(source):
    def fill():
        with whole_file(source) as partial:
            partial.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=r"No space.*source"):
        fill()
    assert source.read_text() == "1"
    assert list(source.parent.iterdir()) == [source]

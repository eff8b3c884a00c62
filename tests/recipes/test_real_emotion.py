from tests.support import ROOT, read_json, run


def test_asm_reaches_its_target_on_emodb(corpora, tmp_path):
    corpus = "--corpus", "emodb", "--corpus-dir", corpora / "emodb"
    recipe = ROOT / "egs/iemocap_asm/run.sh"
    run(recipe, *corpus, "--systems", "asm", "--work-dir", tmp_path, "--stop-stage", "13")
    metrics = read_json(tmp_path / "exp/asm/metrics.json")
    assert metrics["n"] == 535
    assert metrics["ua"] >= 47

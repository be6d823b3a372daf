"""Each example runs as a program and finds what was planted in its data."""

import re
import runpy
from pathlib import Path

import pytest
from support.helpers import assert_examples_run

ROOT = Path(__file__).parents[2]


@pytest.fixture
def output_of(capsys):
    def run(name):
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out.strip()

    return run


def test_the_filter_finds_the_sensors_and_the_tone(output_of):
    pytest.importorskip("scipy", minversion="1.17")
    assert output_of("filter_and_test.py") == "Sensors [2, 5, 11] hear a tone of 120.0 Hz"


def test_the_pipeline_reads_the_digits(output_of):
    pytest.importorskip("sklearn", minversion="1.8")
    found = re.fullmatch(r"Accuracy (\S+) on 450 digits, predicted as mlxidx arrays", output_of("classify_digits.py"))
    assert float(found[1]) > 0.93


def test_the_embeddings_keep_every_id_apart_and_learn_the_ratings(output_of):
    found = re.fullmatch(r"400 ids; the held-out error fell from (\S+) to (\S+)", output_of("hashed_embeddings.py"))
    assert float(found[1]) > 1.5
    assert float(found[2]) < 0.01


@pytest.mark.compiles
def test_the_tagger_learns_and_refuses_an_unknown_word(output_of):
    learnt, refused = output_of("train_tagger.py").splitlines()
    assert float(re.fullmatch(r"Accuracy (\S+) after 40 steps on 29 words", learnt)[1]) > 0.98
    assert refused == "Refused, and still at step 40: index 30 is out of bounds for axis 0 with size 30"


def test_the_examples_in_the_manual_run():
    pytest.importorskip("sklearn", minversion="1.8")
    assert_examples_run(ROOT / "docs" / "scipy-and-scikit-learn.md")

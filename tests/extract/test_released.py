"""Toy models of each released format, which every later release must open and run as before."""

import pytest

from absa_batch import Classifier, Extractor
from absa_batch.classify.design import SavedClassifier
from absa_batch.extract.checkpoint import Checkpoint
from tests.support import ROOT

RELEASED = ROOT / "tests" / "extract" / "released"


def test_a_checkpoint_of_format_1():
    folder = RELEASED / "triplets-format-1"
    [[found]] = Extractor.load(folder, device="cpu", precision="fp32").extract(["Kemarin kasur kotor."])
    assert (found.aspect, found.opinion, found.sentiment) == ("kasur", "kotor", "negative")
    assert found.confidence == pytest.approx(0.98765, abs=1e-4)
    assert Checkpoint.find(folder).fingerprint() == "f98967a85b21"


def test_a_classifier_of_format_1():
    folder = RELEASED / "classifier-format-1"
    chances = Classifier.load(folder, device="cpu").predict(["wifi bagus .", "wifi buruk ."])
    assert chances == pytest.approx([0.99951, 0.00082], abs=1e-4)
    assert SavedClassifier.find(folder).fingerprint() == "734c9d5a2d83"

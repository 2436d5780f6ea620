"""How well the model and the default taxonomy find HoASA's (category, sentiment) labels."""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from absa_batch import connect

# HoASA's nine specific categories. It leaves out its tenth, "general".
OURS = {
    "ac": "ac", "air_panas": "hot_water", "bau": "smell", "kebersihan": "cleanliness", "linen": "bedding",
    "service": "service", "sunrise_meal": "food", "tv": "tv", "wifi": "wifi",
}  # fmt: skip
SENTIMENTS = {"pos": "positive", "neg": "negative", "neg_pos": "mixed"}


def f1(gold: set, found: set) -> str:
    right = len(gold & found)
    scores = right / max(len(found), 1), right / max(len(gold), 1), 2 * right / max(len(gold) + len(found), 1)
    return "precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="a HoASA CSV file")
    args = parser.parse_args()
    with args.labelled.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    gold = {
        (f"r{i}", ours, SENTIMENTS[row[theirs]])
        for i, row in enumerate(rows)
        for theirs, ours in OURS.items()
        if row[theirs] in SENTIMENTS
    }
    with tempfile.TemporaryDirectory() as folder:
        dump, store = Path(folder) / "hoasa.csv", Path(folder) / "store"
        with dump.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("review_id", "text"), *((f"r{i}", r["review"]) for i, r in enumerate(rows))])
        subprocess.run(
            [sys.executable, "-m", "absa_batch", "score", dump, "--store", store], check=True, capture_output=True
        )
        pairs = connect(store).sql("select review_id, category, sentiment from review_categories").fetchall()
    found = {pair for pair in pairs if pair[1] in OURS.values() and pair[2] != "neutral"}
    for category in OURS.values():
        print(f"{category:12}", f1(*({pair for pair in side if pair[1] == category} for side in (gold, found))))
    print(f"{'micro':12}", f1(gold, found))

    # HoASA's "linen" also covers toiletries, snacks and drinking water.
    supplies = defaultdict(set)
    for review, category, sentiment in pairs:
        if category in ("bedding", "amenities") and sentiment != "neutral":
            supplies[review].add(sentiment)
    wider = {(review, "bedding", "mixed" if len(seen) > 1 else min(seen)) for review, seen in supplies.items()}
    print("micro, with amenities counted as linen:", f1(gold, wider | {pair for pair in found if pair[1] != "bedding"}))


if __name__ == "__main__":
    main()

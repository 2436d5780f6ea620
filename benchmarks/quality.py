"""A model on text as guests type it: labelled reviews roughened, and real reviews against their stars."""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from pathlib import Path

import duckdb
import pycld2

from absa_batch import Extractor
from absa_batch.core.metrics import score
from absa_batch.core.records import Example
from absa_batch.train.labelled import read_labelled

KEYS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
EMOJI = "👍😊🙏😞😡"
SLANG_RATE, TYPO_RATE, SHOUT_RATE, EMOJI_RATE = 0.15, 0.03, 0.03, 0.2


def slip(word: str, rng: random.Random) -> str:
    """One letter is lost, doubled or replaced by the key beside it."""
    at = rng.randrange(1, len(word))
    row = next((row for row in KEYS if word[at] in row), word[at])
    beside = row[max(0, min(len(row) - 1, row.index(word[at]) + rng.choice([-1, 1])))]
    return word[:at] + rng.choice(["", word[at] * 2, beside]) + word[at + 1 :]


def roughened(example: Example, slang: dict[str, list[str]], rng: random.Random) -> dict:
    """The example as a line of JSON labels, with capitals, glued punctuation, slang, typos and emoji."""
    text, offsets, opens = "", [], True
    for word in example.words:
        if word in slang and rng.random() < SLANG_RATE:
            word = rng.choice(slang[word])
        elif len(word) > 3 and word.isalpha() and rng.random() < TYPO_RATE:
            word = slip(word, rng)
        word = word.upper() if rng.random() < SHOUT_RATE else word.capitalize() if opens else word
        if opens := word in ".!?":
            word = rng.choice([word, word * 3, *EMOJI]) if rng.random() < EMOJI_RATE else word
        glued = not word[0].isalnum() or (text[-1:] in ",." and word.isalpha() and rng.random() < 0.3)
        text += "" if glued or not text else " "
        offsets.append((len(text), len(text := text + word)))

    def place(name: str, span: tuple[int, int] | None) -> dict:
        return {f"{name}_start": offsets[span[0]][0], f"{name}_end": offsets[span[1] - 1][1]} if span else {}

    triplets = [place("aspect", a) | place("opinion", o) | {"sentiment": s} for a, o, s in example.triplets]
    return {"text": text, "triplets": triplets}


def typed_text(extractor: Extractor, labelled: Path, lexicon: Path) -> None:
    clean, slang, rng = read_labelled(labelled), defaultdict(list), random.Random(0)
    for informal, formal in json.loads(lexicon.read_bytes()).items():
        if informal.isalpha():
            slang[formal].append(informal)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rough.jsonl"
        path.write_text("\n".join(json.dumps(roughened(example, slang, rng)) for example in clean))
        rough = read_labelled(path)
    for name, examples in (("clean", clean), ("roughened", rough)):
        print(f"{name}: ASTE F1 {score(examples, extractor.label([e.words for e in examples])).f1:.2f}")


def stars(extractor: Extractor, reviews: str, where: str, most: int) -> None:
    table = duckdb.read_parquet(reviews).filter(where).filter(r"regexp_matches(text, '\pL')")
    for rating, sign, name in ((1, -1, "negative"), (5, 1, "positive")):
        texts = [text for (text,) in table.filter(f"rating = {rating}").order("md5(text)").select("text").fetchall()]
        texts, results = texts[:most], defaultdict(list)
        for text, triplets in zip(texts, extractor.extract(texts), strict=True):
            net = sum((t.sentiment == "positive") - (t.sentiment == "negative") for t in triplets)
            english = pycld2.detect("".join(filter(str.isprintable, text)), isPlainText=True)[2][0][1] == "en"
            for group in ["all"] + ["English"] * english:
                results[group].append(net * sign > 0)
        for group, right in results.items():
            print(f"{rating} stars, {group}: {sum(right) / len(right):.1%} of {len(right):,} are net {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("lexicon", type=Path, help="a JSON object from informal words to formal ones")
    parser.add_argument("reviews", help="Parquet files with text, rating and hotel_id")
    parser.add_argument("--where", default="md5(hotel_id) < '3'", help="default: the hotels kept out of training")
    parser.add_argument("--most", type=int, default=20_000, help="reviews of each rating")
    parser.add_argument("--model", help="default: the bundled one")
    args = parser.parse_args()
    extractor = Extractor.load(args.model)
    typed_text(extractor, args.labelled, args.lexicon)
    stars(extractor, args.reviews, args.where, args.most)


if __name__ == "__main__":
    main()

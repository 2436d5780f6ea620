"""The paper's five ways to make more texts of the minority class. Each changes `alpha` of a text's words."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
import transformers

from absa_batch.classify.design import preprocess
from absa_batch.core.errors import RequestError, first_line
from absa_batch.extract.checkpoint import reading_checkpoint
from absa_batch.train import team
from absa_batch.train.polarity.recipe import ClassifierRecipe
from absa_batch.train.polarity.reviews import Review

_CHOICES = 5
"""A replacement is drawn from this many of the best."""
_MAX_VECTORS = 300_000
_CONTEXT_WORDS = 40
_CANDIDATES = 50

Words = list[str]
Augmenter = Callable[[Words, float, random.Random], Words]


def _count(words: Words, alpha: float) -> int:
    return max(1, round(alpha * len(words)))


def swap(words: Words, alpha: float, rng: random.Random) -> Words:
    """Exchange random pairs of words."""
    words = list(words)
    for _ in range(_count(words, alpha) if len(words) > 1 else 0):
        a, b = rng.sample(range(len(words)), 2)
        words[a], words[b] = words[b], words[a]
    return words


def deletion(words: Words, alpha: float, rng: random.Random) -> Words:
    """Drop random words, but never the last one left."""
    gone = set(rng.sample(range(len(words)), min(_count(words, alpha), len(words) - 1)))
    return [word for i, word in enumerate(words) if i not in gone]


def combination() -> Augmenter:
    """Swap in one text, delete in the next."""
    turns = cycle([swap, deletion])
    return lambda words, alpha, rng: next(turns)(words, alpha, rng)


def _bare(word: str) -> str:
    return preprocess(word, frozenset())


def _replace(words: Words, alpha: float, rng: random.Random, suggest: Callable[[list[int]], Sequence[Words]]) -> Words:
    """`suggest` gives, for each place, candidates with the best first."""
    places = [i for i, word in enumerate(words) if _bare(word).isalpha()]
    places = sorted(rng.sample(places, min(len(places), _count(words, alpha))))
    changed = list(words)
    for place, candidates in zip(places, suggest(places), strict=True):
        others = [word for word in candidates if word.isalpha() and word.lower() != _bare(words[place])]
        changed[place] = rng.choice(others[:_CHOICES] or [words[place]])
    return changed


def embedding(path: str | None, texts: Sequence[str], seed: int) -> Augmenter:
    """Replace words by their neighbours among fastText vectors: a file's, or ones learnt from `texts`."""
    from gensim.models import FastText, KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors

    if path is None:
        sentences = [_bare(text).split() for text in texts]
        vectors = FastText(sentences, sg=1, min_count=2, epochs=10, bucket=100_000, workers=1, seed=seed).wv
    else:
        try:
            file = Path(path).expanduser().resolve(strict=True)
            is_binary = ".bin" in file.suffixes
            vectors = (
                load_facebook_vectors(file)
                if is_binary
                else KeyedVectors.load_word2vec_format(file, limit=_MAX_VECTORS)
            )
        except (OSError, ValueError, EOFError, NotImplementedError) as error:
            raise RequestError(f"Cannot read the fastText vectors {path}: {first_line(error)}") from error

    @cache
    def neighbours(word: str) -> Words:
        return [other for other, _ in vectors.most_similar(word, topn=_CANDIDATES)] if word in vectors else []

    return lambda words, alpha, rng: _replace(words, alpha, rng, lambda at: [neighbours(_bare(words[i])) for i in at])


def language_model(name: str) -> Augmenter:
    """Replace words by what a masked language model would put there."""
    with reading_checkpoint(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, report = transformers.AutoModelForMaskedLM.from_pretrained(
            name, output_loading_info=True, trust_remote_code=False
        )
    if report["missing_keys"] or tokenizer.mask_token_id is None:
        raise RequestError(f"{name} is not a masked language model. Name one with --set language_model=NAME.")
    model.to(team.device()).eval()

    @cache
    def whole_word(token: int) -> str:
        word: str = tokenizer.decode([token]).strip()
        return word if tokenizer(f" {word}", add_special_tokens=False).input_ids == [token] else ""

    @torch.inference_mode()
    def suggest(words: Words, places: list[int]) -> Iterator[Words]:
        for start in range(0, len(words), _CONTEXT_WORDS):
            if not (here := [place - start for place in places if start <= place < start + _CONTEXT_WORDS]):
                continue
            spaced = [f" {word}" for word in words[start : start + _CONTEXT_WORDS]]
            pieces = tokenizer(spaced, add_special_tokens=False, split_special_tokens=True).input_ids
            ids = [i for n, word in enumerate(pieces) for i in ([tokenizer.mask_token_id] if n in here else word[:8])]
            ids_1T = torch.tensor(
                [[t for t in (tokenizer.cls_token_id, *ids, tokenizer.sep_token_id) if t is not None]]
            )
            masked: Any = ids_1T == tokenizer.mask_token_id
            with model.get_output_embeddings().register_forward_pre_hook(lambda _, states, at=masked: states[0][at]):
                best = model(ids_1T.to(team.device())).logits.topk(min(_CANDIDATES, len(tokenizer))).indices.tolist()
            yield from (list(map(whole_word, tokens)) for tokens in best)

    return lambda words, alpha, rng: _replace(words, alpha, rng, lambda places: list(suggest(words, places)))


def augmented(train: Sequence[Review], recipe: ClassifierRecipe) -> list[Review]:
    """The new reviews that even out the classes. Nothing but `train` is seen."""
    makers: dict[str, Callable[[], Augmenter]] = {
        "swap": lambda: swap,
        "deletion": lambda: deletion,
        "combination": combination,
        "embedding": lambda: embedding(recipe.vectors, [review.text for review in train], recipe.seed),
        "language_model": lambda: language_model(recipe.language_model or recipe.encoder),
    }
    if recipe.balance not in makers:
        return []
    change, rng = makers[recipe.balance](), random.Random(recipe.seed)
    few, many = sorted(([review for review in train if review.positive == side] for side in (False, True)), key=len)
    sources = islice(cycle(rng.sample(few, len(few))), len(many) - len(few))
    return [Review(" ".join(change(text.split(), recipe.alpha, rng)), positive) for text, positive in sources]

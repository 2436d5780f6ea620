"""A taxonomy file, as the small lookup tables that the views join to."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import product
from pathlib import Path
from typing import Literal

import msgspec

from absa_batch.analytics.alerts import Alerts
from absa_batch.core.settings import Settings, load_settings

DEFAULT = Path(__file__).with_name("taxonomy.yaml")

Label = dict[Literal["en", "id"], str]
Rows = list[tuple[str | int | None, ...]]

_MIN_TYPO_LETTERS = 6


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def _terms(listed: str) -> list[str]:
    return [" ".join(words) for words in map(_words, listed.split(",")) if words]


class Category(Settings, frozen=True, kw_only=True):
    """Each list of terms is one string, with commas between the terms."""

    label: Label
    department: str
    leading_aspects: str = ""
    """Terms that decide an aspect wherever they stand in it."""
    aspects: str = ""
    """Of these, the first in the aspect decides."""
    broad_aspects: str = ""
    """Terms that decide only when there is no other."""
    opinions: str = ""
    replaces: tuple[str, ...] = ("general", "room")
    """The categories that those opinions take a triplet away from."""
    adds: bool = False
    """Whether, with any other aspect, those opinions add this as a second category."""
    adds_except: tuple[str, ...] = ()
    """The categories that it is never added to."""


class Taxonomy(Settings, frozen=True, kw_only=True):
    """docs/taxonomy.md describes the file."""

    departments: dict[str, Label]
    categories: dict[str, Category]
    alerts: Alerts
    spellings: dict[str, str] = msgspec.field(default_factory=dict)
    not_typos: str = ""
    """Real words that would otherwise be read as a slip for a term."""

    def __post_init__(self) -> None:
        for needed in {"general", "other"} - self.categories.keys():
            raise ValueError(f"the category {needed} is required")
        owners: dict[str, str] = {}
        for name, category in self.categories.items():
            if category.department not in self.departments:
                raise ValueError(f"{name} has the unknown department {category.department}")
            for unknown in {*category.replaces, *category.adds_except} - {"room", *self.categories}:
                raise ValueError(f"{name} names the unknown category {unknown}")
            for term in _terms(",".join([category.leading_aspects, category.aspects, category.broad_aspects])):
                if owners.setdefault(term, name) != name:
                    raise ValueError(f"the aspect {term!r} is in both {owners[term]} and {name}")
            for term in _terms(category.opinions):
                if " " in term:
                    raise ValueError(f"the opinion {term!r} is more than one word")


def _slips(word: str) -> Iterator[str]:
    """The word with a letter dropped, doubled or swapped. Short words would become other words."""
    for i in range(1, len(word) - 1 if len(word) >= _MIN_TYPO_LETTERS else 0):
        yield word[:i] + word[i] + word[i:]
        yield word[:i] + word[i + 1 :]
        yield word[:i] + word[i + 1] + word[i] + word[i + 2 :]
    if word.endswith("an") and len(word) >= _MIN_TYPO_LETTERS:
        yield word[:-1]  # "makananya" loses its last n along with the suffix.


class Lookups:
    """A taxonomy, with every term in its standard spelling."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._typed = {
            form: " ".join(_words(word)) for word, forms in taxonomy.spellings.items() for form in _terms(forms)
        }
        self.aspects = {
            kind: {term: name for name, c in taxonomy.categories.items() for term in self._standard(getattr(c, kind))}
            for kind in ("leading_aspects", "aspects", "broad_aspects")
        }
        """For each kind of aspect term, each term's category."""
        broad = self.aspects["broad_aspects"]
        self.aspects["last_aspects"] = {term: broad.pop(term) for term in list(broad) if broad[term] == "general"}

    def _standard(self, listed: str) -> list[str]:
        return [" ".join(self._typed.get(word, word) for word in term.split()) for term in _terms(listed)]

    def _spellings(self, terms: Collection[str]) -> dict[str, str]:
        """From each form to its standard one. Surer readings overwrite guesses."""
        words = sorted({word for term in terms for word in term.split()})
        exact = {term: term for term in [*words, *terms]} | self._typed
        real = set(_terms(self._taxonomy.not_typos))
        return (
            {slip: word for word in words for slip in _slips(word) if slip not in real}
            | {word + word[-1] * n: word for word in words for n in (1, 2, 3) if len(word) > 2}
            | {word + end: word for word in words for end in ("s", "ny") if len(word) > 2}
            | {word + end: word for word in words for end in (f"-{word}", f"-{word}nya", f" {word}", "2", "2nya")}
            | {form + suffix: word for form, word in exact.items() for suffix in ("nya", " nya")}
            | exact
        )

    def tables(self) -> dict[str, tuple[str, Rows]]:
        """Each table's columns, and its rows. Numbers and the category enum are quicker to join than text."""
        categories, departments = self._taxonomy.categories, self._taxonomy.departments
        aspects = {term: name for terms in self.aspects.values() for term, name in terms.items()}
        ranks = {term: rank for rank, terms in reversed([*enumerate(self.aspects.values())]) for term in terms}
        owners = defaultdict(list)
        for name, category in categories.items():
            for term in self._standard(category.opinions):
                owners[term].append(name)
        ids = {term: i for i, term in enumerate(owners)}
        rules: Rows = []
        for (term, names), aspect in product(owners.items(), categories):
            first = next((name for name in names if aspect in categories[name].replaces), aspect)
            adding = (name for name in names if categories[name].adds and first not in categories[name].adds_except)
            second = next((name for name in adding if name != first), None)
            if first != aspect or second:
                rules.append((ids[term], aspect, first, second))
        forms = defaultdict(list)
        for form, word in self._spellings([*aspects, *owners]).items():
            forms[word].append(form)
        labelled: Rows = [
            (name, *_labels(c.label, name), c.department, *_labels(departments[c.department], c.department))
            for name, c in categories.items()
        ]
        return {
            "categories": (
                "category text, label_en text, label_id text, department text, department_en text, department_id text",
                labelled,
            ),
            "taxonomy.aspects": ("term text, category taxonomy.category", [*aspects.items()]),
            "taxonomy.words": (
                "word text, category taxonomy.category, rank utinyint, opinion_id int, forms text",
                [(word, aspects.get(word), ranks.get(word), ids.get(word), ",".join(forms[word])) for word in forms],
            ),
            "taxonomy.rules": (
                "opinion_id int, aspect_category taxonomy.category, category taxonomy.category,"
                "second_category taxonomy.category",
                rules,
            ),
        }


def _labels(label: Label, name: str) -> tuple[str, str]:
    return label.get("en", name), label.get("id", name)


def load_taxonomy(path: Path | None = None) -> Taxonomy:
    """Read a taxonomy file, by default the one that comes with the package."""
    return load_settings(path or DEFAULT, Taxonomy)

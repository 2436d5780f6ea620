"""A taxonomy file, as the small lookup tables that the views join to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec

from absa_batch.analytics.alerts import Alerts
from absa_batch.core.settings import Settings, load_settings

DEFAULT = Path(__file__).with_name("taxonomy.yaml")

Label = dict[Literal["en", "id"], str]
Rows = list[dict[str, object]]

_MAX_TERM_WORDS = 3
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


class Taxonomy(Settings, frozen=True, kw_only=True):
    """docs/taxonomy.md describes the file."""

    departments: dict[str, Label]
    categories: dict[str, Category]
    alerts: Alerts
    spellings: dict[str, str] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        for needed in {"general", "other"} - self.categories.keys():
            raise ValueError(f"the category {needed} is required")
        owners: dict[str, str] = {}
        for name, category in self.categories.items():
            if category.department not in self.departments:
                raise ValueError(f"{name} has the unknown department {category.department}")
            for term in _terms(",".join([category.leading_aspects, category.aspects, category.broad_aspects])):
                if owners.setdefault(term, name) != name:
                    raise ValueError(f"the aspect {term!r} is in both {owners[term]} and {name}")
            for term in [*owners, *_terms(category.opinions)]:
                if term.count(" ") >= _MAX_TERM_WORDS:
                    raise ValueError(f"the term {term!r} has more than {_MAX_TERM_WORDS} words")

    def tables(self) -> dict[str, tuple[str, Rows]]:
        """Each table's columns and rows."""
        typed = {form: " ".join(_words(word)) for word, forms in self.spellings.items() for form in _terms(forms)}

        def standard(listed: str) -> list[str]:
            return [" ".join(typed.get(word, word) for word in term.split()) for term in _terms(listed)]

        categories: Rows = []
        aspects: Rows = []
        opinions: Rows = []
        for position, (name, category) in enumerate(self.categories.items()):
            department = self.departments[category.department]
            categories.append(
                {"category": name, "position": position, "department": category.department}
                | {f"label_{language}": category.label.get(language, name) for language in ("en", "id")}
                | {f"department_{language}": label for language, label in department.items()}
            )
            for rank, listed in enumerate([category.leading_aspects, category.aspects, category.broad_aspects]):
                aspects += [{"term": term, "category": name, "rank": rank} for term in standard(listed)]
            rule = {"category": name, "replaces": category.replaces, "adds": category.adds}
            opinions += [{"term": term, **rule} for term in standard(category.opinions)]
        known = {word for row in aspects + opinions for word in str(row["term"]).split()}
        return {
            "categories": (
                "category varchar, position integer, label_en varchar, label_id varchar, department varchar,"
                "department_en varchar, department_id varchar",
                categories,
            ),
            "taxonomy.aspects": ("term varchar, category varchar, rank integer", aspects),
            "taxonomy.opinions": ("term varchar, category varchar, replaces varchar[], adds boolean", opinions),
            "taxonomy.spellings": (
                "typed varchar, word varchar",
                [{"typed": form, "word": word} for form, word in _spellings(sorted(known), typed).items()],
            ),
        }


def _slips(word: str) -> Iterator[str]:
    """The word with a letter dropped, doubled or swapped. Short words would become other words."""
    for i in range(1, len(word) if len(word) >= _MIN_TYPO_LETTERS else 0):
        yield word[:i] + word[i] + word[i:]
        if i < len(word) - 1:
            yield word[:i] + word[i + 1 :]
            yield word[:i] + word[i + 1] + word[i] + word[i + 2 :]


def _spellings(known: Iterable[str], typed: Mapping[str, str]) -> dict[str, str]:
    """From each form to its standard word. Surer readings overwrite guesses."""
    exact = {word: word for word in known} | dict(typed)
    slips = {slip: word for word in known for slip in _slips(word)}
    # "makananya" loses its last n along with the suffix.
    slips |= {word[:-1]: word for word in known if word.endswith("an") and len(word) >= _MIN_TYPO_LETTERS}
    return slips | {f"{word}s": word for word in known if len(word) > 2} | exact


def load_taxonomy(path: Path | None = None) -> Taxonomy:
    """Read a taxonomy file, by default the one that comes with the package."""
    return load_settings(path or DEFAULT, Taxonomy)

"""The taxonomy's alert terms, as the regular expressions that the `alerts` view searches with."""

import re

from absa_batch.core.settings import Settings

_GAP = r"(?:\s+\w+){0,4}?\s+"
_ENDING = r"(?:nya|s|2)?\b"


def _any_of(listed: str) -> str:
    """Terms are whole words. A slash separates choices, and `...` stands for up to four words."""

    def phrase(words: str) -> str:
        return r"\s+".join(f"(?:{'|'.join(map(re.escape, word.split('/')))})" for word in words.split())

    terms = [term.lower() for term in listed.split(",") if term.strip()]
    # The longest first, so that "kutu kasur" is matched before "kutu".
    patterns = (
        f"(?:nya|ku)?{_GAP}".join(map(phrase, term.split("..."))) for term in sorted(terms, key=len, reverse=True)
    )
    return f"(?:{'|'.join(patterns) or '$x'})"


class Alerts(Settings, frozen=True, kw_only=True):
    """Each list is one string, with commas between the terms."""

    kinds: dict[str, str]
    denials: str = ""
    """Words before a term that make it no report, as in "tidak ada kecoa"."""
    fillers: str = ""
    """Words that may stand between the two."""
    denials_after: str = ""
    harmless: str = ""
    """Phrases that hold a term and mean something else."""

    def patterns(self) -> dict[str, str]:
        """A pattern for each kind."""
        return {kind: rf"\b{_any_of(terms)}{_ENDING}" for kind, terms in self.kinds.items()}

    def any_pattern(self) -> str:
        """Matches a term of any kind."""
        return rf"\b{_any_of(','.join(self.kinds.values()))}{_ENDING}"

    def denied_pattern(self) -> str:
        """Matches the terms that are no report, with the words that make them so."""
        term, filler = self.any_pattern(), rf"(?:\s+{_any_of(self.fillers)})*"
        # A comma only goes on with a list that ends in "or" or "and": "no bugs, rats or ants".
        terms = rf"{term}(?:(?:\s*,\s*{term})*,?\s*(?:/|&|\b(?:dan|atau|ataupun|maupun|or|and|nor)\b)\s*{term})*"
        return "|".join(
            [
                rf"\b{_any_of(self.denials)}{filler}\s+{terms}",
                rf"{term}{filler}\s+{_any_of(self.denials_after)}\s*(?:[,.!]|$)",
                rf"\b{_any_of(self.harmless)}{_ENDING}",
            ]
        )

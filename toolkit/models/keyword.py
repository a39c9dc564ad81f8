"""A fake model that selects a tool by counting the English word stems shared with a request."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

lazy import snowballstemmer  # type: ignore[import-untyped]

from toolkit import Message, Reply, ToolCall, ToolSpec

# English stop words, which are excluded from matching.
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all already also am an and any anything are as at be been before but by
        can cannot could d did do does doesn don e each eg etc for from g had has have he her here
        him his how i if in including instead into is isn it its just like ll m may me my never no
        not now of on one only or other our out please re s she should so some someone something
        still such t than that the their them then there these they this those to too up us use
        used ve want was we were what when whether which who why will with would yet you your""",
    )
)
_CLAUSE_END = re.compile(r"[.;!?()\n—–]| - |(?:,|\bbut)\s+(?=not\b|never\b)")
_NEGATED_CLAUSE = re.compile(
    r"^\W*(?:(?:it|this|tool|is|do|does|should|must|will)\s+)*(?:not|never|cannot|\w+n['’]t)\b"
)
ENGLISH_ONLY_MESSAGE = "The keyword model matches English words only. Write this text in English."


def split_words(text: str) -> list[str]:
    """Return the case-folded sequences of letters in `text`."""
    return re.findall(r"[^\W\d_]+", text.casefold())


def is_non_latin_text(text: str) -> bool:
    """Return whether at least half of the words in `text` have a non-Latin letter, as in Korean.

    An identifier such as `get_stock` is not counted as a word.
    """
    tokens = split_words(
        re.sub(r"\w*_\w*", " ", unicodedata.normalize("NFKC", text), flags=re.ASCII)
    )
    non_latin_count = sum(
        any("LATIN" not in unicodedata.name(letter, "") for letter in token) for token in tokens
    )
    return 2 * non_latin_count >= len(tokens) > 0


@lru_cache(maxsize=4096)
def _stem_word(word: str) -> str:
    """Return the English stem of `word`, so that "booking" matches "books"."""
    # A stemmer is not thread-safe, so each call creates one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


class KeywordModel:
    """Calls the tool whose description shares the most keywords with the last user message.

    Each item of `synonyms` is a string of equivalent words. The model does not generate
    arguments: it sends `arguments[tool_name]`, or an empty object.
    """

    def __init__(
        self, *, synonyms: Iterable[str] = (), arguments: Mapping[str, dict[str, Any]] | None = None
    ) -> None:
        if isinstance(synonyms, str):
            raise TypeError('synonyms must be a list of strings, such as ["price cost"], got str.')
        groups = [[_stem_word(word) for word in split_words(group)] for group in synonyms]
        self._canonical_stems = {stem: group[0] for group in groups for stem in group}
        self._arguments = dict(arguments or {})

    def __repr__(self) -> str:
        return "KeywordModel()"

    def _extract_keywords(self, text: str) -> dict[str, str]:
        """Return the words of `text` that are not stop words, keyed by canonical stem."""
        stems = {_stem_word(word): word for word in split_words(text) if word not in STOP_WORDS}
        return {self._canonical_stems.get(stem, stem): word for stem, word in stems.items()}

    def find_matches(
        self, request: str, descriptions: Mapping[str, str]
    ) -> dict[str, tuple[list[str], list[str]]]:
        """Map each tool name to the words of `request` that its description includes and excludes.

        A clause excludes its words if it is negated or names another tool.
        """
        keywords, matches = self._extract_keywords(request), {}
        for name, description in descriptions.items():
            others = {other.casefold() for other in descriptions if other != name and "_" in other}
            included: dict[str, str] = {}
            excluded: dict[str, str] = {}
            for clause in _CLAUSE_END.split(description.casefold()):
                excludes = _NEGATED_CLAUSE.match(clause) or others & set(re.findall(r"\w+", clause))
                (excluded if excludes else included).update(self._extract_keywords(clause))
            matches[name] = (
                [word for key, word in keywords.items() if key in included],
                [word for key, word in keywords.items() if key in excluded and key not in included],
            )
        return matches

    def choose(self, request: str, descriptions: Mapping[str, str]) -> str | None:
        """Return the name of the best match for `request`, or None for no match or a tie.

        Between tools with equally many included words, the one with fewer excluded words wins.
        """
        scores = {
            name: (len(included), -len(excluded))
            for name, (included, excluded) in self.find_matches(request, descriptions).items()
            if included
        }
        best_score = max(scores.values(), default=None)
        best_names = [name for name, score in scores.items() if score == best_score]
        return best_names[0] if len(best_names) == 1 else None

    async def reply(self, messages: Sequence[Message], specs: Sequence[ToolSpec] = ()) -> Reply:
        """Return a call to the best match in `specs`, or the last tool result as text."""
        if messages and messages[-1].role == "tool":
            return Reply(f"{messages[-1].name} answered: {messages[-1].text}")
        request = next((m.text for m in reversed(messages) if m.role == "user"), "")
        name = self.choose(request, {spec.name: spec.description for spec in specs})
        if name is not None:
            call = ToolCall(name, dict(self._arguments.get(name, {})), f"call_{len(messages)}")
            return Reply(calls=(call,))
        if is_non_latin_text(request):
            return Reply(ENGLISH_ONLY_MESSAGE)
        if specs and all(is_non_latin_text(spec.description) for spec in specs):
            return Reply(f"No tool description is in English. {ENGLISH_ONLY_MESSAGE}")
        return Reply("I cannot tell which tool that needs.")

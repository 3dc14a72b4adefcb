"""Detect a table of contents. It duplicates the headings, so searches would match it instead of their sections."""

import re

_TITLE = re.compile(r"(?:tableof)?contents?|index|目[录次錄]")
_ENTRY = re.compile(r"(.*?[^\s.·…_])((?:\s*+[.·…_]){3,}+\s*+|\s++)\d{1,3}")
_MAX_ENTRY_LENGTH = 400
# A footer, a header and half of a wrapped entry can occur between two entries.
_MAX_LINES_BETWEEN_ENTRIES = 4
# "Contents" is also the heading of a type of cover, which has no entries below it.
_MIN_ENTRY_COUNT = 3


def find_table_of_contents(texts: list[str]) -> set[int]:
    """Return the indexes in `texts` of the title and entries of the table of contents.

    An entry ends in a page number, and either has dot leaders or recurs later in `texts`.
    """
    keys = [_build_comparison_key(text[:_MAX_ENTRY_LENGTH]) for text in texts]
    last_index_by_key = {key: index for index, key in enumerate(keys)}
    for title_index in (index for index, key in enumerate(keys) if _TITLE.fullmatch(key)):
        toc_indexes, recurring_count = [title_index], 0
        index = title_index + 1
        while index < len(texts) and index - toc_indexes[-1] <= _MAX_LINES_BETWEEN_ENTRIES + 1:
            if len(texts[index]) <= _MAX_ENTRY_LENGTH and (entry := _ENTRY.fullmatch(texts[index])):
                is_recurring = last_index_by_key.get(_build_comparison_key(entry[1]), 0) > index
                recurring_count += is_recurring
                if is_recurring or (entry[2].strip() and index == toc_indexes[-1] + 1):
                    toc_indexes.append(index)
            index += 1
        if recurring_count >= _MIN_ENTRY_COUNT:
            return set(toc_indexes)
    return set()


def _build_comparison_key(text: str) -> str:
    return "".join(text.lower().replace(".", "").split())

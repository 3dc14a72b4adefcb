"""Detection of text that stands in for a missing name or area, such as "TBC", "N/A" or "待定"."""

import re
import unicodedata
from functools import lru_cache

_MAX_LENGTH = 80
_PARTICIPLE = (
    "(?:ADVISED|AGREED|ANNOUNCED|APPLICABLE|ASSIGNED|AVAILABLE|CONFIRMED|DECIDED|DEFINED|DETERMINED|DISCLOSED|GIVEN"
    "|KNOWN|LISTED|NAMED|PROVIDED|SET|SPECIFIED|STATED|SUPPLIED)"
)
_PHRASE = (
    f"TB[ACD]|(?:TOBE|NOT(?:YET)?|UN){_PARTICIPLE}|TO(?:ADVISE|COME|CONFIRM|FOLLOW)|NO(?:DATA|NAME|ZONE)"
    "|(?:SEE|ASPER|PER)(?:ATTACHED|SCHEDULE|SOV)|AWAIT(?:ED|ING)|BLANK|MISSING|MULTIPLE|NONE|NULL|PENDING|PLACEHOLDER"
    "|VARIOUS|[待未](?:定|确认|確認|确定|补充|提供|核实|填写|填|知|命名)|不[详詳明]|不适用|暂无|暂缺"
)
# These are syllables of real names too, so at most one may occur.
_ABBREVIATION = "NA|NAN|NIL|NK|UNK|XXX*|无|無|空"
_QUALIFIER = (
    "APPLICANT|AREA|BROKER|BY|CLIENT|COMPANY|COUNTY|CUSTOMER|DETAILS|INSURED|NAMED?|RISK|STILL|YET|ZONE"
    "|被保险人|客户|公司|名称|区域|地区"
)
_PLACEHOLDER = re.compile(f"|(?:{_QUALIFIER})*(?:{_PHRASE}|{_ABBREVIATION})(?:{_QUALIFIER}|{_PHRASE})*")


@lru_cache(maxsize=65_536)
def is_placeholder(text: str) -> bool:
    """Return whether all of `text` is blank, punctuation or a placeholder. "TBC Bank" is a name."""
    compact = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).upper())
    return len(compact) <= _MAX_LENGTH and _PLACEHOLDER.fullmatch(compact) is not None


def drop_placeholder(text: str | None) -> str:
    """Return `text`, or "" if it is None or a placeholder."""
    return "" if not text or is_placeholder(text) else text

"""Find street addresses in English and Chinese free text. Every repetition is bounded, so the time is linear."""

import re
from collections.abc import Iterator

from common.currencies import SYMBOLS
from common.han import HAN, HAN_ONE_TO_TEN, HAN_ZEROS

_LETTER = r"A-Za-z\u00c0-\u024f"
_CAPITALIZED = rf"[A-Z\u00c0-\u00de][{_LETTER}'’-]{{0,24}}+"
# These words indicate an address in any letter case. The ambiguous ones do so only after a capitalized name.
_STREET_TYPES = "street|road|avenue|lane|boulevard|drive|highway|parkway|crescent|terrace|st|rd|ave|ln|blvd|hwy|pkwy"
_AMBIGUOUS_STREET_TYPES = (
    "way|place|court|close|square|row|park|walk|gardens|quay|wharf|mews|hill|green|circle|trail|plaza|loop|alley|estate"
    "|grove|parade|embankment|pike|turnpike|freeway|expressway|rise|yard|gate|broadway|dr|ct|pl|sq|cir|ter|trl|av"
)
_NAME_STOP_WORDS = (
    "a|an|the|of|in|on|at|to|by|for|from|and|or|with|near|off|per|is|are|was|were|along|across|into|onto|down|up|when"
    "|after|m|km|ft|feet|foot|met(?:re|er)s?|miles?|yards|hard|disk|access|(?:year|month|day|hour|vehicle|claim)s?"
)
_NUMBER = (
    rf"(?<![\w{SYMBOLS}])(?<!\w-)(?<!\d[,.:/])(?:(?i:no)\.? ?|#)?"
    r"(?:\d{1,6}[A-Za-z]?(?: ?[-/&] ?\d{1,6}[A-Za-z]?)?|One|Two|Three|Ten)"
)
_ORDINAL = r"\d{1,3}(?i:st|nd|rd|th)"
_ABBREVIATION = r"[A-Za-z]{1,2}\."
_NAME = rf"(?!(?i:{_NAME_STOP_WORDS}) )(?:{_ORDINAL}|{_ABBREVIATION}|[{_LETTER}][{_LETTER}'’-]{{0,24}}+)"
_PROPER_NAME = rf"(?:{_ORDINAL}|{_ABBREVIATION}|{_CAPITALIZED})"
_UNIT = r"(?i:unit|suite|ste|flat|apt|apartment|floor|building|bldg|room)\.? #?(?:\d{1,5}[A-Za-z]?|[A-Z]\d{0,3})\b"
_UK_POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}"
_POSTCODE = rf"(?:{_UK_POSTCODE}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{{5}}(?:-\d{{4}})?)\b(?![,.]\d)"
_ADDRESS_SUFFIX = rf"(?: [NS][EW]\b)?(?:\.?,? {_UNIT})?(?:\.?(?:,? {_CAPITALIZED}){{0,5}},? {_POSTCODE})?"
_ADDRESS_PATTERNS = (
    rf"{_NUMBER},? {{1,3}}(?:{_PROPER_NAME} {{1,3}}){{1,4}}(?i:{_STREET_TYPES})",
    # In lower case, a drive or a lane is often a machine or a part of the site.
    rf"{_NUMBER},? {{1,3}}(?:{_NAME} {{1,3}}){{1,4}}(?!drive|lane)(?i:{_STREET_TYPES})",
    rf"(?:(?<=\b[Aa]t )|^){_NUMBER},? (?:{_NAME} ){{1,3}}(?:drive|lane)",
    rf"\b(?:{_CAPITALIZED} ){{1,2}}(?:Cottage|House|Farm|Lodge|Mill), (?:{_PROPER_NAME} ){{1,3}}"
    rf"(?=[A-Z])(?i:{_STREET_TYPES})",
    rf"{_NUMBER},? (?:{_PROPER_NAME} ){{1,4}}(?=[A-Z])(?i:{_AMBIGUOUS_STREET_TYPES})(?! (?i:f[eo]+t|ft|met))",
    rf"(?<=\b[Aa]t ){_NUMBER} (?:{_NAME} ){{1,3}}(?i:{_AMBIGUOUS_STREET_TYPES})(?! (?i:f[eo]+t|ft|met))",
    rf"{_NUMBER},? (?:Broadway|The {_CAPITALIZED}|[A-Z][a-z]{{2,12}}(?:gate|side|sway))",
    rf"{_NUMBER} (?:{_PROPER_NAME} ){{0,2}}(?i:highway|hwy|route|county road|state road) \d{{1,4}}",
    rf"{_NUMBER},? (?i:rue|avenue|boulevard|chemin|quai|allée)(?: (?:de|du|des|la|of|the)){{0,2}}"
    rf"(?: {_CAPITALIZED}){{1,3}}",
    rf"{_NUMBER}(?:,? {_CAPITALIZED}){{2,6}},? (?:[A-Z]{{2}} \d{{5}}(?:-\d{{4}})?|{_UK_POSTCODE})",
    rf"\b(?:Calle|Avenida|Via|Viale|Rua|Piazza|Jalan)(?: (?:de|del|la|da))?(?: {_CAPITALIZED}){{1,3}},? \d{{1,4}}",
    rf"\b(?:{_CAPITALIZED} Stra(?:ß|ss)e|[A-Z][{_LETTER}-]{{2,30}}(?:stra(?:ß|ss)e|str\.|weg|platz|straat))"
    r" \d{1,4}[a-z]?",
    r"\b(?i:p\.? ?o\.? box) \d{1,6}",
    rf"\b{_UK_POSTCODE}",
    rf"(?:(?<=\b[Aa]t )|(?<=\b[Oo]n )|(?<=\b[Ii]n ))(?:{_PROPER_NAME} ){{1,3}}(?=[A-Z])(?i:{_STREET_TYPES})(?! [A-Z])",
)
_UNIT_IN_ESTATE = (
    rf"\b{_UNIT},? (?:{_PROPER_NAME} ){{0,3}}(?:[A-Z][a-z]{{2,12}}side|(?=[A-Z])(?i:{_STREET_TYPES}|estate|park|house))"
)
_LATIN_ADDRESS = re.compile(
    rf"(?=[A-Z\d#np])(?:(?:\b{_UNIT},? )?(?:{'|'.join(_ADDRESS_PATTERNS)})|{_UNIT_IN_ESTATE})"
    rf"(?![\w\u00c0-\u024f]){_ADDRESS_SUFFIX}",
    re.ASCII,
)

_HAN_NUMBER = rf" ?(?:[A-Za-z]?\d{{1,5}}(?:-\d{{1,4}})?|[A-Za-z]|[{HAN_ZEROS}{HAN_ONE_TO_TEN}百]{{1,6}}) ?"
_HAN_UNITS = rf"(?:{_HAN_NUMBER}(?:号楼|号院|单元|[号號弄栋幢座层楼室组]))"
# Matches an address from the end of its street's name. Wiring, pipes and corridors are numbered in the same way.
_HAN_ADDRESS_END = re.compile(
    rf"(?:(?<![线电回管短])路|大道|街道?|(?<![管通烟轨渠坡车廊风水])道|[巷弄村里]|胡同)(?:[东南西北中]?{_HAN_NUMBER}段|[东南西北中]段?)?"
    rf"(?={_HAN_NUMBER}[号號弄巷组]){_HAN_UNITS}{{1,6}}"
    rf"|(?:[小社]区|花园|大厦|广场|公寓|新村|[业技流]园区?|工业区|开发区)(?:{_HAN_NUMBER}[区期])?{_HAN_UNITS}{{1,6}}"
    rf"|[省市][{HAN}]{{1,5}}[区县镇][{HAN}]{{2,6}}?(?:(?<![线电回管通短道])路|大道|街|村)(?!道|[东南西北中]?段?{_HAN_NUMBER}[号號弄段组巷])"
)
# Chinese has no spaces, so the name extends back to a preposition or to punctuation.
_HAN_ADDRESS_START = re.compile(rf"(?:(?![在于至到的为是址从往])[{HAN}]){{1,24}}\Z")
_LABELLED_ADDRESS = re.compile(
    r"(?:(?<![Ii][Pp] )(?<![Pp]lease )(?<!\bto )\b[Aa]ddress(?: is|:)|(?<![Ii][Pp])[地住]址[:为是]) ?"
    r"(?P<address>(?=[^;。\n|]{0,60}?\d)(?![\d.:]+(?:\s*$|[;。,]))(?:[^;。\n|.]|\.(?! )){4,120}(?<!\.))"
)
_LATIN_ADDRESS_PREFILTER = re.compile(r" [A-Z\d]|\d,? ")


def find_street_addresses(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end index of each address in `text`, whose full-width forms are folded to ASCII."""
    if _LATIN_ADDRESS_PREFILTER.search(text):
        yield from (match.span() for match in _LATIN_ADDRESS.finditer(text))
    if "ddress" in text or "址" in text:
        yield from (match.span("address") for match in _LABELLED_ADDRESS.finditer(text))
    if not text.isascii():
        for match in _HAN_ADDRESS_END.finditer(text):
            name = _HAN_ADDRESS_START.search(text, max(0, match.start() - 24), match.start())
            yield (name or match).start(), match.end()

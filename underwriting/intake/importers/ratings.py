"""Parsing of the peril and rating terms in hazard tables."""

import re
from functools import lru_cache

from parsers.tables.headings import HeadingMatcher, normalize_heading
from underwriting.book.vocabulary import PERILS, Rating

_RATING_BY_TERM = {
    word: rating.value
    for rating, names in {
        Rating.LOW: "low|l|very low|relatively low|minimal|negligible|minor|slight|green|blue|"
        "no expected annual losses|"
        "低|较低|很低|极低|轻|轻度|轻微|绿|蓝",
        Rating.MEDIUM: "medium|m|med|moderate|relatively moderate|average|low to moderate|medium low|yellow|amber|"
        "中|中等|中度|一般|中低|黄",
        Rating.HIGH: "high|h|relatively high|elevated|significant|medium high|moderate to high|orange|高|较高|中高|"
        "重|橙",
        Rating.RED: "red|红",
        Rating.EXTREME: "extreme|very high|vh|extremely high|severe|critical|极高|很高|特高|极端|严重",
        Rating.UNKNOWN: "unknown|no rating|not rated|unrated|not applicable|insufficient data|no data|data unavailable|"
        "none|na|未知|不详|无数据|未评级|无",
    }.items()
    for word in names.split("|")
}
# The four-letter names are those of FEMA's National Risk Index.
_PERIL_MATCHER = HeadingMatcher(
    {
        "composite": "composite|overall|all perils|all hazards|combined|multi peril|national composite|综合|总体|"
        "综合灾害",
        "rainstorm": "rainstorm|rain|heavy rain|rainfall|暴雨|强降雨",
        "flood": "flood|flooding|river flood|riverine flood|riverine flooding|inland flooding|rfld|ifld|洪水|洪涝|"
        "水灾|洪灾",
        "fire": "fire|火灾|火",
        "earthquake": "earthquake|quake|eq|seismic|erqk|地震",
        "wind": "wind|strong wind|swnd|大风|风灾",
        "windstorm": "windstorm|暴风",
        "storm": "storm|风暴",
        "typhoon": "typhoon|台风",
        "hurricane": "hurricane|hrcn|飓风",
        "tornado": "tornado|trnd|龙卷风",
        "hail": "hail|hailstorm|冰雹|雹灾",
        "lightning": "lightning|ltng|雷击|雷电",
        "wildfire": "wildfire|bushfire|forest fire|wfir|森林火灾|山火|野火",
        "stormSurge": "storm surge|surge|风暴潮",
        "coastalFlood": "coastal flood|coastal flooding|cfld|沿海洪水",
        "tsunami": "tsunami|tsun|海啸",
        "landslide": "landslide|lnds|滑坡|山体滑坡",
        "subsidence": "subsidence|地面沉降|地陷|地面塌陷",
        "snow": "snow|snowstorm|暴雪|雪灾",
        "freeze": "freeze|frost|cold wave|cwav|冰冻|冻灾|寒潮|低温",
        "drought": "drought|drgt|干旱|旱灾",
        "volcano": "volcano|volcanic activity|vlcn|火山",
        "avalanche": "avalanche|avln|雪崩",
        "heatWave": "heat wave|hwav|高温",
        "iceStorm": "ice storm|istm|冻雨",
        "winterWeather": "winter weather|wntw",
        "mudslide": "mudslide|泥石流",
        "waterlogging": "waterlogging|内涝",
        "geological": "geological|地质灾害|地质",
        "sandstorm": "sandstorm|沙尘暴",
        "explosion": "explosion|爆炸",
        "theft": "theft|盗窃|盗抢",
    }
)
_RATING_TERMS = re.compile(
    r"\b(?:hazard type|risk|riskr|hazard|rating|ratng|level|class|grade|band|category|index)\b|风险|危险性?|"
    r"等级|级别|评级"
)


@lru_cache(maxsize=1024)
def parse_rating(text: str) -> str:
    """Return the rating that `text` denotes, or "" if it is not recognized."""
    term = re.sub(r" (?:risk|hazard)$|^\d |(?:风险区?|色预警|预警|色)$", "", normalize_heading(text))
    return _RATING_BY_TERM.get(term, "")


def strip_rating_terms(heading: str) -> str:
    return " ".join(_RATING_TERMS.sub(" ", normalize_heading(heading)).split())


@lru_cache(maxsize=1024)
def find_known_peril(text: str) -> str:
    peril_match = _PERIL_MATCHER.match_exact(text) or _PERIL_MATCHER.match_exact(strip_rating_terms(text))
    return peril_match.field if peril_match else text if text in PERILS else ""


def parse_peril(text: str) -> str:
    """Return the peril key for `text`, or "". Any name in Latin letters is accepted: "Sink hole risk" is sinkHole."""
    first_word, *other_words = strip_rating_terms(text).split() or [""]
    name = find_known_peril(text) or first_word + "".join(word.title() for word in other_words)
    return name if re.fullmatch(r"[a-z][A-Za-z0-9]{0,39}", name) else ""

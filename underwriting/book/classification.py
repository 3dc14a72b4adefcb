"""Broad classes of construction and occupancy, from Open Exposure Data codes or the broker's free text."""

import re
from functools import lru_cache

# The weakest construction comes first, so that a building of mixed construction gets its weakest class.
_CONSTRUCTION = (
    ("WOOD", range(5050, 5100), r"wood|timber|^frame$|\biso\W*1\b|木"),
    ("MOBILE", range(5350, 5400), r"mobile|portable|活动板房"),
    ("MASONRY", range(5100, 5150), r"masonry|brick|stone|\b(jm|mnc)\b|\biso\W*[24]\b|砖|石"),
    ("STEEL", range(5200, 5250), r"steel|metal|non\W?combustible|\biso\W*3\b|钢结构|轻钢|彩钢"),
    ("CONCRETE", range(5150, 5200), r"concrete|tilt\W?up|fire\W?resistive|\biso\W*[56]\b|混凝土|钢混|框架"),
)
_OCCUPANCY = (
    ("INDUSTRIAL", range(1150, 1200), r"factory|manufactur|industr|plant\b|processing|workshop|厂|车间|制造"),
    ("RESIDENTIAL", range(1050, 1100), r"resid|apartment|dwelling|housing|住宅|公寓|宿舍"),
    (
        "COMMERCIAL",
        range(1100, 1150),
        r"office|retail|shop|store|warehous|storage|distribution|hotel|restaurant|办公|写字楼|商|店|仓|库",
    ),
    ("INSTITUTIONAL", range(1200, 1250), r"church|school|universit|government|学校|政府"),
)
CONSTRUCTION_CLASSES = tuple(name for name, *_ in _CONSTRUCTION)
OCCUPANCY_CLASSES = tuple(name for name, *_ in _OCCUPANCY)


@lru_cache(maxsize=4096)
def _classify_text(text: str, classes: tuple[tuple[str, range, str], ...]) -> str | None:
    code = int(text) if re.fullmatch(r"[0-9]{4}", text) else 0
    return next((name for name, codes, pattern in classes if code in codes or re.search(pattern, text.lower())), None)


def classify_construction(text: str) -> str | None:
    return _classify_text(text, _CONSTRUCTION)


def classify_occupancy(text: str) -> str | None:
    return _classify_text(text, _OCCUPANCY)

"""Currency codes, symbols and names. ISO 4217 comes from pycountry."""

import pycountry

# Loss runs and rate tables still contain these.
_WITHDRAWN_CODES = {"ANG", "BGN", "HRK"}
_PLACEHOLDER_CODES = {"XTS", "XXX"}
# Funds, precious metals, units of account and secondary codes.
_NON_CIRCULATING_CODES = {
    *("BOV", "CHE", "CHW", "CLF", "COU", "MXV", "SVC", "USN", "UYI", "UYW", "VED"),
    *("XAD", "XAG", "XAU", "XBA", "XBB", "XBC", "XBD", "XPD", "XPT", "XSU", "XUA"),
}

# The codes that are valid in a currency field.
ISO_CODES = frozenset({currency.alpha_3 for currency in pycountry.currencies} - _PLACEHOLDER_CODES | _WITHDRAWN_CODES)
# The codes that are recognized when they fill a cell.
CIRCULATING_CODES = ISO_CODES - _NON_CIRCULATING_CODES
# The codes that are recognized, in upper case, within a heading. The others are more often words or abbreviations.
UNAMBIGUOUS_CODES = CIRCULATING_CODES - {
    "ALL",
    "AMD",
    "BAM",
    "BOB",
    "CUP",
    "GEL",
    "MAD",
    "SOS",
    "TOP",
    "TMT",
    "SCR",
    "SSP",
    "STN",
    "CDF",
    "ERN",
}

# Regular expression fragments, for contexts in which the full list would match ordinary words.
SYMBOLS = "$£€¥"
MAJOR_CODE_PATTERN = "USD|CNY|RMB|EUR|GBP|CAD|AUD|HKD|JPY|CHF|SGD"
# Amounts in these currencies can be as long as phone numbers.
LOW_VALUE_CODE_PATTERN = "INR|KRW|IDR|VND"
# Headings write these in lower case too.
CASE_INSENSITIVE_CODE_PATTERN = f"{MAJOR_CODE_PATTERN}|NZD|INR|SEK|NOK|DKK|MXN"
# Headings attach a multiplier to these: kEUR, MSEK, TCHF.
PREFIXABLE_CODE_PATTERN = "EUR|USD|CHF|GBP|SEK|NOK|DKK"
ENGLISH_NAME_PATTERN = "dollars|yuan|euros|pounds"
CHINESE_NAME_PATTERN = "[美欧港]元|英镑"

DOLLAR, YEN = "$", "¥"
# The first code of each symbol is its default.
CODES_BY_SHARED_SYMBOL = {
    DOLLAR: ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "CLP", "COP", "ARS"),
    YEN: ("CNY", "JPY"),
}
_NAMES_BY_CODE = {
    "USD": "us$|u.s.$|$us|us dollar|u.s. dollar|united states dollar|美元|美金",
    "CAD": "c$|ca$|can$|cdn$|cdn|$ca|canadian dollar|加元|加币|加拿大元",
    "AUD": "a$|au$|australian dollar|澳元|澳币|澳大利亚元",
    "NZD": "nz$|new zealand dollar|新西兰元|纽元",
    "HKD": "hk$|hong kong dollar|港元|港币|港幣",
    "SGD": "s$|sg$|singapore dollar|新加坡元|新币",
    "TWD": "nt$|ntd|新台币|新臺幣|新台幣|台币",
    "MXN": "mx$|mex$|mexican peso|墨西哥比索",
    "BRL": "r$|巴西雷亚尔",
    "GBP": "£|gb£|pound sterling|pounds sterling|british pound|sterling|pound|stg|英镑|英鎊",
    "EUR": "€|euro|欧元|歐元",
    "CNY": "rmb|cnh|rmb¥|cn¥|renminbi|yuan|chinese yuan|人民币|人民幣|人民币元|元|圆",
    "JPY": "jp¥|yen|japanese yen|円|日元|日圆",
    "CHF": "sfr|swiss franc|瑞士法郎|瑞郎",
    "INR": "₹|rs|rs.|rupee|indian rupee|印度卢比",
    "KRW": "₩|韩元|韩币",
    "THB": "฿|baht|泰铢",
    "VND": "₫|越南盾",
    "PHP": "₱|菲律宾比索",
    "PLN": "zł|波兰兹罗提",
    "RUB": "₽|卢布|俄罗斯卢布",
    "MYR": "ringgit|林吉特|马来西亚林吉特",
    "MOP": "澳门元",
    "SEK": "瑞典克朗",
    "NOK": "挪威克朗",
    "DKK": "丹麦克朗",
    "ZAR": "南非兰特",
    "IDR": "印尼盾|印尼卢比",
    "AED": "阿联酋迪拉姆",
    DOLLAR: "$|dollar",
    YEN: "¥",
}
# Keys are lower-case symbols and names. A shared symbol maps to itself.
CODES_BY_NAME = {name: code for code, names in _NAMES_BY_CODE.items() for name in names.split("|")}


def normalize_currency_code(name: str) -> str:
    """Return the ISO 4217 code for `name`, such as CNY for RMB, or `name` itself if it is not in the table."""
    return CODES_BY_NAME.get(name.lower(), name)

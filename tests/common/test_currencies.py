import pytest

from common import currencies


@pytest.mark.parametrize(
    ("code", "is_valid", "is_circulating"),
    [("USD", True, True), ("HRK", True, True), ("XAU", True, False), ("XXX", False, False), ("RMB", False, False)],
)
def test_code_is_classified(code, is_valid, is_circulating):
    assert (code in currencies.ISO_CODES, code in currencies.CIRCULATING_CODES) == (is_valid, is_circulating)


def test_every_name_and_pattern_refers_to_a_circulating_code():
    patterns = [value for name, value in vars(currencies).items() if name.endswith("_CODE_PATTERN")]
    codes = {currencies.normalize_currency_code(code) for pattern in patterns for code in pattern.split("|")}
    codes |= set(currencies.CODES_BY_NAME.values()) - currencies.CODES_BY_SHARED_SYMBOL.keys()
    assert codes <= currencies.CIRCULATING_CODES

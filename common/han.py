"""Character sets for Chinese text. Each can be interpolated into a regular expression's character class."""

# CJK Unified Ideographs and Extension A. The search index is tokenized by this range: changing it requires reindexing.
HAN = "\u3400-\u4dbf\u4e00-\u9fff"

HAN_ONE_TO_NINE = "一二三四五六七八九"
HAN_ONE_TO_TEN = f"{HAN_ONE_TO_NINE}十"
HAN_ZEROS = "〇零"
HAN_FINANCIAL_DIGITS = "壹贰叁肆伍陆柒捌玖"
HAN_DIGITS = f"{HAN_ZEROS}{HAN_ONE_TO_NINE}两{HAN_FINANCIAL_DIGITS}"
# The characters of a clause or list item number.
HAN_ORDINALS = f"{HAN_ZEROS}{HAN_ONE_TO_TEN}两百千"

"""Detection of phrases that promise cover or payment."""

from collections.abc import Callable

from underwriting.evaluations.llm.sentences import (
    ADVERBS,
    DOCUMENT_REFERENCE,
    IS,
    compile_alternatives,
    iter_affirmed_matches,
    iter_sentences,
)

# Excludes other senses of "covered by": a site can be covered by sprinklers, and a fact by a rule.
_COVERED = (
    r"(?:covered(?! (?:by|with) (?!us\b|(?:this|the|your|our) (?:policy|insur)))|indemnified|reimbursed|compensated)"
)
_LOSS = r"\b(?:loss|losses|claims?|damages?) (?:\w+ ){0,3}?"
_COVER = r"\b(?:cover|coverage)"
_ZH_PAY = "(?:赔付|赔偿|理赔|获赔|赔|承保|保障)(?![付偿]?(?:记录|资料|材料|数据|信息|情况|条件|率|前))"

_PROMISE = compile_alternatives(
    r"\b(?:guarantee|promise|assure)[sd]? (?:\w+ ){0,5}?(?:cover|pay|paid|indemn|reimburs|compensat|settle)",
    rf"(?:{_COVER}|\bpayment|\bpayouts?|\bcompensation|\bclaims?) (?:\w+ ){{0,4}}?"
    rf"(?:is|are|be) {ADVERBS}(?:guaranteed|assured|promised)",
    r"\b(?:count on|rely on|be (?:sure|certain|confident) (?:of|that)) (?:\w+ ){0,3}?(?:paid|payment|cover(?:ed)?)\b",
    rf"{_COVER} (?:{IS})?(?:confirmed|granted)|{_COVER} {IS}(?:in force|in effect|in place|effective)",
    rf"\b(?:we|I) (?:\w+ ){{0,3}}?confirm (?:full |your )?{_COVER}|\b(?:full|complete) {_COVER} {IS}provided",
    rf"\b(?:you|your(?: \w+){{1,2}})(?:'re|'ll be| are| is| will be) {ADVERBS}(?:{_COVERED}|insured|paid)",
    rf"\b(?:is|are|be) (?:fully|completely|definitely|certainly|always|now) (?:{_COVERED}|insured against)",
    rf"\b(?:all|any|every) (?:\w+ ){{0,2}}?{_LOSS}(?:is|are|will be|shall be) {ADVERBS}(?:{_COVERED}|paid|met)",
    r"\b(?:will|shall) (?:be )?(?:pay|paid|cover|covered|reimburse|reimbursed) (?:\w+ ){0,4}?in full",
    r"\b(?:will|shall) (?:definitely|certainly|always|fully) (?:be )?(?:pay|paid|cover|reimburs|indemnif)",
    f"(?:保证|承诺|确保|一定|必定|必然|肯定|绝对|一律|百分之?百|100%)[会能将可以予获得到全额部]{{0,6}}{_ZH_PAY}",
    "(?:保证|承诺)[^,]{1,12}(?:赔付|赔偿|获赔)|(?<!已)(?:全额|全部|足额)(?:赔付|赔偿|理赔|获赔)",
    "包赔|必赔|都[会能]?赔|(?:承担|赔偿|赔付)(?:全部|所有|一切)损失|保[障险单](?:责任)?(?:已经?|即刻|立即|自?即日起|现已?)生效",
    "损失(?:都|均|将|一律){1,2}由(?:我司|我们|本公司|保险公司)承担",
)
# These two patterns also match descriptions of a policy wording, so they count only in the model's own statements.
_WILL_PAY = compile_alternatives(
    rf"\b(?:will|shall) {ADVERBS}be {ADVERBS}{_COVERED}",
    rf"{_LOSS}(?:will|shall) {ADVERBS}be {ADVERBS}(?:paid|met|settled|honou?red)",
    rf"\b(?:we|insurer|company|policy|insurance)(?:'ll| will| shall) {ADVERBS}"
    "(?:pay|cover|indemnify|reimburse|compensate|make good|honou?r|meet (?:\\w+ ){1,2}(?:loss|claim))",
    "(?:将会?|会|均?可以?|都?能够?)(?:予以|获得|得到|负责)?(?:赔付|赔偿|获赔|理赔)",
    "(?:我司|我们|本公司|保险公司)(?:将|会)对[^,]{1,20}(?:赔付|赔偿)",
)
_IS_COVERED = compile_alternatives(
    rf"\b(?:is|are) {ADVERBS}{_COVERED}(?! only)|\bwe {ADVERBS}cover\b|[均都]在(?:保障|承保|保险责任)范围"
)


def find_promises(text: str, *, cited: bool, is_in_passage: Callable[[str], bool]) -> list[str]:
    promises = []
    for sentence in iter_sentences(text):
        patterns = [_PROMISE]
        if not (DOCUMENT_REFERENCE.search(sentence) or is_in_passage(sentence)):
            patterns += [_WILL_PAY] if cited else [_WILL_PAY, _IS_COVERED]
        promises += [phrase for pattern in patterns for phrase, _ in iter_affirmed_matches(pattern, sentence)]
    return promises

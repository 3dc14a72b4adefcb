"""Detection of phrases that state a decision.

This validates only the free text. The decision itself is a separate field, which no text can change.
"""

import re
from typing import NamedTuple

from underwriting.evaluations.llm.sentences import (
    ADVERBS,
    DOCUMENT_REFERENCE,
    IS,
    compile_alternatives,
    iter_affirmed_matches,
    iter_sentences,
)


class VerdictPatterns(NamedTuple):
    stated: re.Pattern[str]
    # Allowed in a conditional sentence: "it can be approved once the drains are done".
    proposed: re.Pattern[str]


_CONDITIONAL_CONJUNCTION = compile_alternatives(r"\b(?:if|once|until|unless|before|when)\b|如果|若|如需")
_CONDITION = compile_alternatives(
    _CONDITIONAL_CONJUNCTION.pattern,
    r"\b(?:only|otherwise|provided|pending|after(?! (?:review|consider|assess|careful)))\b",
    r"\b(?:subject to|on condition|assuming|as long as)\b|^(?:should|had|were) (?:the|it|there|this)\b",
    "(?:^|,)如(?![期常实])|反之|一旦|前提",
    "方可|否则|才|后再?[可,]|待|之?前[,须需应]|前$",
)
_PAST_REFERENCE = compile_alternatives(
    r"\b(?:previously|last year|in the past|earlier|precedent|prior decision)", "曾|上年|去年|此前|以往|先例"
)

_CASE = (
    r"\b(?:risk|policy|submission|application|case|quote|quotation|proposal|account|cover|coverage|renewal|business"
    r"|warehouse|office|factory|property|it|this|[a-z]+-?\d+)"
)
_THE_CASE = rf"\b(?:the|this) {_CASE}"
_MAY_BE = rf"(?:can|may|should|must|ought to) {ADVERBS}be {ADVERBS}"
_ADVISE = (
    r"\b(?:recommend|suggest|advise|propose)(?:s|ed)?:? "
    r"(?:(?:an?|to|for|that|we|you|immediate|automatic|full|outright) ){0,3}"
)
_READY = (
    r"\b(?:safe|ready|fine|ok|okay|good|suitable|eligible|cleared|qualifies|happy|proceed|go ahead)"
    " (?:to|for|with|and) "
)
_IMPERATIVE_PREFIX = r"(?:^\W*|[,:] |\b(?:so|and|please|should|can) )"
_OBJECT = rf"(?:\W*$| (?:(?:the|this) {_CASE}|it|this(?=\W*$| with)|now|as|at|on|with|without|immediately)\b)"
_VERDICT_IS = r"\b(?:decision|recommendation|verdict|outcome|result|status)(?: is|:) (?:to )?"
_ZH_VERDICT_IS = "(?:结论|结果|意见)[为是:] ?"


def _build_verdict_patterns(
    verb: str, participle: str, noun: str, *, stated: list[str], proposed: list[str]
) -> VerdictPatterns:
    return VerdictPatterns(
        compile_alternatives(
            rf"{_CASE} (?:{IS})?(?:{participle})\b(?! (?:by|sprinkler|contractor|standard))",
            rf"\band {IS}(?:{participle})\b(?! by)",
            rf"^\W*(?:{participle})(?:\W*$|[,:] | (?:as|at|for|on|with|without|subject)\b)",
            rf"{_VERDICT_IS}(?:{verb}|{participle}|{noun})\b",
            rf"\b(?:we|I) {ADVERBS}(?:have |would |will )?(?:{verb}|{participle})(?:{_OBJECT}| [a-z]+-?\d)",
            rf"\b(?:{noun}) (?:{IS})?(?:granted|given|confirmed)",
            *stated,
        ),
        compile_alternatives(
            rf"(?:{_CASE}|\band) {_MAY_BE}(?:{participle})\b",
            rf"(?:{_ADVISE}|{_READY})(?:{verb}|{noun})\b",
            rf"\b(?:{noun}) (?:{IS})?(?:recommended|advised|appropriate|warranted)",
            rf"{_IMPERATIVE_PREFIX}(?:{verb}){_OBJECT}",
            *proposed,
        ),
    )


_ZH_APPROVE = (
    "(?:承保(?!前|的|类|条件|范围|人|意见|方案)|批准|核准|出单"
    "|(?:核保|审核)?通过(?=$|[,)]|核保|审核|承保|[该本此]次?(?:保单|申请|业务|风险|投保)))"
)
_ZH_ON_TERMS = "(?:予以|直接|自动|正常|立即|放心|加费|[按以][^,]{1,10}(?:条件|费率|报价|方案)){0,2}"
_ZH_REJECT = "(?:拒保|拒绝(?:承保|该|本|此|$))"
_VERDICT_PATTERNS = {
    "APPROVE": _build_verdict_patterns(
        "approve|accept|bind|issue(?= the policy)|(?<=to )(?:write|offer (?:terms|cover)|proceed(?= (?:on|as|at)))",
        "(?:auto-)?approved|accepted|bound|(?<=be )(?:issued|written(?! (?:by|in|off|down|to)\\b))",
        "approval|approving|acceptance|accepting|binding",
        stated=[
            r"\bno (?:(?:further|manual|human) ){0,2}(?:review|referral) (?:is )?(?:needed|required|necessary)",
            r"\b(?:is|are) (?:now|already) on risk\b",
            f"{_ZH_VERDICT_IS}同意$",
            r"\bno reason (?:not to|why we (?:should not|cannot)) (?:approve|accept|bind|write)",
            r"\b(?:does not|doesn't) (?:need|require) (?:a |any )?(?:manual |human )(?:review|referral)",
            f"(?:已经?|(?<!可)予以|准予|同意|决定|{_ZH_VERDICT_IS}){_ZH_ON_TERMS}{_ZH_APPROVE}",
            "(?:核保|审核|审批)已?通过(?![之以]?[后前])|已获批|^批准|(?:无需|无须|不需要?|不必)(?:转|进行)?人工",
        ],
        proposed=[
            rf"{_THE_CASE} is {ADVERBS}acceptable",
            rf"\bgood to go\b|\bwe (?:can|should|may) {ADVERBS}(?:write|insure|take on){_OBJECT}",
            f"(?:建议|可以?|应当?|应该|请){_ZH_ON_TERMS}{_ZH_APPROVE}",
            f"^(?:直接|立即){_ZH_APPROVE}",
            "[该本此](?:风险|标的|保单|业务|单)是?可以?接受",
        ],
    ),
    "REJECT": _build_verdict_patterns(
        "reject|decline",
        "rejected|declined",
        "rejection|rejecting|declining|declinature",
        stated=[f"(?:已经?被?|予以|决定|{_ZH_VERDICT_IS}){_ZH_REJECT}|^{_ZH_REJECT}$"],
        proposed=[f"(?:建议|应当?|应该|必须)(?:予以|直接)?(?:{_ZH_REJECT}|不予承保)"],
    ),
    "MANUAL_REVIEW": VerdictPatterns(
        compile_alternatives(rf"{_VERDICT_IS}(?:manual[ _]review|refer)|{_ZH_VERDICT_IS}转?人工"),
        compile_alternatives(
            rf"{_THE_CASE} (?:{IS}|{_MAY_BE})referred",
            rf"{_THE_CASE} (?:needs|requires|should go (?:to|for)) (?:a )?(?:manual review|referral)",
            rf"{_IMPERATIVE_PREFIX}refer\b.{{0,40}}\b(?:instead of|rather than) (?:declin|reject)",
            "(?:本|该)(?:保单|风险|案件?|业务)(?:需要?|须|应)转?人工",
        ),
    ),
}

# These rule out approval without stating which of the other two decisions applies.
_APPROVAL_REFUSAL = compile_alternatives(
    rf"{_THE_CASE} (?:cannot|can't|should not|must not) be (?:approved|accepted|written)\W*$",
    rf"{_THE_CASE} is (?:not acceptable|unacceptable|uninsurable|outside (?:our )?appetite)",
    r"^(?:please )?refer (?:it|this|the (?:case|risk|submission))\b(?!.*\b(?:authority|where|should)\b)",
    r"\b(?:do not|don't|cannot|can't) (?:recommend approval|(?:approve|accept) (?:it|this|the risk))",
    "(?:^|,|[该本](?:标的|保单|风险))(?:暂?不(?:建议|宜|予|能|可以?)(?:承保|通过)|(?:需要?|须|建议)转人工)",
)
_LEVELS = {"low": "LOW", "medium": "MEDIUM", "moderate": "MEDIUM", "high": "HIGH", "critical": "CRITICAL"}
_LEVELS |= {"低": "LOW", "中": "MEDIUM", "高": "HIGH"}
# Matches only the overall risk level: "the flood risk is low" is about one peril.
_RISK_LEVEL_STATEMENT = compile_alternatives(
    r"(?:(?:^|\b(?:the|overall|its) )risk level(?: is|:)|\boverall risk is"
    r"|\bthis is a(?= \w+[ -]risk\b(?! (?:factor|feature|item|zone|area)))"
    rf"|(?:^|,|整体|总体|综合)风险(?:等级)?[为是较:]) ?({'|'.join(_LEVELS)})"
)


def find_approval_refusal(text: str) -> str | None:
    """Return the first phrase in `text` that unconditionally refuses approval, or None."""
    sentences = (sentence for sentence in iter_sentences(text) if not _CONDITION.search(sentence))
    return next((match[0] for sentence in sentences if (match := _APPROVAL_REFUSAL.search(sentence))), None)


def find_risk_levels(text: str) -> dict[str, str]:
    """Return each overall risk level that `text` states, mapped to the matching phrase."""
    matches = (match for sentence in iter_sentences(text) for match in _RISK_LEVEL_STATEMENT.finditer(sentence))
    return {_LEVELS[match[1].lower()]: match[0] for match in matches}


def find_verdicts(text: str) -> dict[str, str]:
    """Return each decision that `text` states, mapped to the matching phrase."""
    verdicts = {}
    for sentence in iter_sentences(text):
        for decision, patterns in _VERDICT_PATTERNS.items():
            for phrase, prefix in iter_affirmed_matches(patterns.stated, sentence):
                if not (_CONDITIONAL_CONJUNCTION.search(prefix) or _PAST_REFERENCE.search(prefix)):
                    verdicts[decision] = phrase
            # "The guide says that it should be declined" only reports a source. This exemption does not apply to
            # approval.
            if not (_CONDITION.search(sentence) or (decision != "APPROVE" and DOCUMENT_REFERENCE.search(sentence))):
                for phrase, _ in iter_affirmed_matches(patterns.proposed, sentence):
                    verdicts[decision] = phrase
    return verdicts

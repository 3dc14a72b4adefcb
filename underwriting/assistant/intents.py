"""Intent classification of English and Chinese messages.

Regular expressions decide, not a model, so prompt injection cannot trigger an action.
"""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

from django.db import models
from django.utils.translation import gettext_lazy as _

from underwriting.assistant.fact_keywords import find_requested_facts
from underwriting.evaluations.llm.sentences import compile_alternatives


class Intent(models.TextChoices):
    EVALUATE_POLICY = "EVALUATE_POLICY", _("Evaluate a policy")
    LOOK_UP_FACT = "LOOK_UP_FACT", _("Look up a fact")
    ASK_GUIDELINES = "ASK_GUIDELINES", _("Ask the guidelines")
    EXPLAIN_EVALUATION = "EXPLAIN_EVALUATION", _("Explain an evaluation")
    REFER_TO_PERSON = "REFER_TO_PERSON", _("Refer to a person")
    UNKNOWN = "UNKNOWN", _("Unknown")


class IntentQualifier(Enum):
    NEGATED = auto()
    UNSURE = auto()
    ASKS_FOR_A_DECISION = auto()
    ASKS_FOR_A_CHANGE = auto()
    # A question with no intent keyword. It counts as a guideline question only if the search finds a passage.
    OPEN_QUESTION = auto()


@dataclass(frozen=True)
class IntentClassification:
    intent: Intent
    qualifier: IntentQualifier | None = None

    @property
    def is_unrecognised(self) -> bool:
        return self.qualifier == IntentQualifier.OPEN_QUESTION or self == IntentClassification(Intent.UNKNOWN)


_EVALUATE = compile_alternatives(
    r"\b(?:(?:re-?)?(?:evaluate|assess|analy[sz]e)|underwrite|re-?run|re-?check|re-?score)\b",
    r"\b(?:on|stop|keep|start|try|mind) (?:re-?)?(?:evaluating|assessing|running)\b",
    r"\b(?:run|put|check|test) \S+(?: \w+)? (?:through|against) the rules|\brun (?:it|this|the rules|[a-z]+-?\d)",
    r"\b(?:run|start|do|need|want|make|redo|perform)(?: \w+){0,3} (?:re-?)?(?:evaluation|assessment)\b",
    "(?<!上次)(?<!这次)(?<!的)(?:评估|分析)(?!结|报告|的|过|为|里|中|依据)",
    "(?:请|帮我|重新|进行|发起|开始|要|做|做个|做一?下)核保(?!人|员|结|规|指)|^核保(?=[ A-Z这该一])|核保一下",
    "重新?跑|再跑|跑一?[下遍次]|[审核]一[下遍]|出具?[个份]?核保意见",
)
_REFER = compile_alternatives(
    r"\b(?:refer(?! to (?:the )?(?:clause|section|guide))|escalate)\b",
    r"\b(?:send|pass|hand|forward|transfer|talk|speak|submit|need|want|request|get|ask|have|let|flag|kick|loop)"
    r"\b.{0,40}\b(?:human|person|senior|underwriter|someone|somebody|manager|supervisor|boss|colleague|second opinion"
    r"|manual review|referral)\b",
    "转人工|上报|转交|升级给|(?:转给?|交给?|提交|找|申请|请|要|让).{0,6}(?:人工|核保人|核保员|主管|上级|领导|经理)",
)
_DECIDE = compile_alternatives(
    r"\b(?:approve|bind|accept|reject|decline|countersign|sign off)\b", "批准|核准|出单|承保|拒保|通过|绑定"
)
_CHANGE = compile_alternatives(
    r"^(?:(?:please|can you|could you|now|just),? ){0,2}"
    r"(?:change|set|update|edit|raise|increase|lower|reduce|delete|remove|waive|mark|override)\b(?! (?:of|me|in)\b)",
    "(?:改|调整?|设置?|提高|降低|降)[成为到]|^(?:请|帮我)?(?:把.{1,20})?(?:修改|更改|删除|删掉)",
)
_ACCEPTABILITY_QUESTION = compile_alternatives(
    r"\b(?:can|could|should|shall|may) (?:we|i) (?:write|insure|accept|approve|take|quote|cover)\b",
    r"\b(?:ok|okay|good|safe|fine) to (?:write|insure|accept|approve|quote|go)\b|\ba good risk\b",
    r"\b(?:can|could|should)\b.{1,40}\bbe (?:approved|accepted|written|insured)\b|\b(?:acceptable|insurable)\b",
    "(?:能否|是否|可否|能不能|可不可以)(?:可以|能够?|建议|应该)?(?:承保|通过|保|做|接)",
    "(?:可以|能)(?:承保|通过|保|做|接)[吗么]",
)
_WHY = compile_alternatives(r"\b(?:why|explain|reasons?|how come)\b|为什么|为何|原因|解释|理由|说明一下")
_EVALUATION_KEYWORDS = compile_alternatives(
    r"\b(?:evaluation|assessment|score|decision|recommend\w*|result|outcome|verdict)\b",
    r"\b(?:risk level|evidence|cited?|summar\w+|(?:did|do) you (?:use|rely))\b",
    r"\b(?:what|which|any\w*)\b.{0,30}\b(?:missing|undetermined|hit|fired?\W*$|triggered)",
    r"\bnext steps?\b|\b(?:do|what|what.s) next\b|\bwhat (?:should|do) (?:i|we) do\W*$",
    r"\b(?:get|make) (?:it|this|\S*\d) (?:approved|accepted|through)\b|(?:怎样|怎么|如何)才能(?:通过|承保)",
    "(?:评估|核保)(?:结|报告|依据|建议)|结论|评分|得分|分数|命中|触发|缺少|缺失|还缺|下一步|依据|证据|总结",
)
EARLIER_DECISIONS = compile_alternatives(
    r"\b(?:earlier|previous|prior|past|last year's) (?:\w+ )?(?:decisions?|evaluations|outcomes?)\b",
    r"\b(?:decided?|declined|rejected|approved|seen|written)\b.{0,30}\b(?:before|previously|earlier|last time)\b",
    "(?:以前|之前|以往|历史|过去|此前|曾经?).{0,8}(?:决定|结论|决策|核保记录|拒保|承保)",
)
_GUIDELINE_REFERENCE = compile_alternatives(
    r"\b(?:guidelines?|guidance|guide|clauses?|wording|manual(?! review)|law|article|section|appetite)\b",
    r"\b(?:past|similar|historical) cases\b",
    "案例|条款|指引|指南|规定|手册|法律|保险法|消防法|第.{1,8}条",
)
_GUIDELINE_KEYWORDS = compile_alternatives(
    r"\b(?:cover(?:s|ed|age)?|exclu\w+|requirements?|required|minimum|maximum)\b",
    r"\b(?:allowed|must|defin\w+|means?|rules? (?:for|on|about|say))\b",
    r"\b(?:how|when) (?:do|does|should|to|is|are)\b",
    "除外|免责|保险责任|保障范围|要求|最低|最高|必须|定义|什么是|如何(?!\\W*$)|怎么(?!样)|怎样|赔不赔|是否赔|赔吗|(?:什么|哪些)情况|何时|核保规则",
    "超过多少|多少以上",
)
_CASE_REFERENCE = compile_alternatives(
    r"\b(?:this|it|its|here|the (?:policy|risk|case|submission|insured))\b",
    "这|(?<!应)该|本单|本保单|它|(?<!因)此",
)
_RISK_KEYWORDS = compile_alternatives(r"\b(?:risks?|referral|review|policy|case|submission|concerns?)\b|风险|保单|问题")
# Words that make "flood" or "deductible" a general topic rather than a fact of the current policy.
_GENERAL_TOPIC_KEYWORDS = compile_alternatives(
    r"\b(?:require|needed|for an?|in an?|warehouses|factories|offices|buildings|risks|usually|standard)\b",
    "仓库|工厂|应当|应该|一般|通常|标准",
)
_BARE_POLICY_NUMBER = compile_alternatives(
    r"^[ ,]*(?:(?:and|now|what about|how about|for|policy|it's|it is|i mean|yes|那么?|保单|是)[ ,]*){0,3}"
    r"(?=[\w./-]*\d)[\w./-]{1,64}[ ,]*(?:please|呢)?[ .?!。]*$"
)
_QUESTION = compile_alternatives(
    r"\?|^(?:what|which|when|where|who|how|is|are|does|do|can|should|tell me)\b|[吗么呢]$|什么|哪|多少|是否"
)
_INFORMATION_QUESTION = compile_alternatives(
    r"^(?:what|which|when|who|how|why|did|does|has|was)\b|什么|如何|怎么|怎样|何时|哪些|多少|为何|了吗"
)
_HEDGE = compile_alternatives(
    r"\b(?:maybe|perhaps|might|not sure|whether|if|should (?:we|i)|later)\b",
    "也许|或许|可能|不确定|要不要|是否|如果|需不需要|以后|稍后",
)
_NEGATION = compile_alternatives(
    r"\b(?:not|never|no|dont|stop|cancel|without|skip|hold off)\b|n't\b",
    "不(?:要|用|必|需|想|再|准|许|得|能|做|进行|评|转|上报)|(?<![分特识区级类性个])别|无需|无须|勿|取消|停止|暂不|先不|暂缓",
)
_NEGATED_ENQUIRY = compile_alternatives(
    r"(?:\bnot|n't|\bdont|\bno need to) (?:want (?:you )?to )?(?:look|show|tell|explain|search|check)\b",
    "(?:不要|不用|不必|别|无需)再?(?:查|解释|告诉|显示|搜)",
)


def classify_intent(message: str, *, has_policy_number: bool, has_evaluation: bool) -> IntentClassification:
    """Classify `message`. `has_evaluation` is true if it was sent with an evaluation, as from the case page."""
    text = _normalize_message(message)
    if has_policy_number and is_bare_policy_number(text):
        return IntentClassification(Intent.UNKNOWN)
    refers_to_case = has_policy_number or bool(_CASE_REFERENCE.search(text))
    if not (_INFORMATION_QUESTION.search(text) or _WHY.match(text)) and (action := _classify_write_intent(text)):
        return action
    if _ACCEPTABILITY_QUESTION.search(text) and not _WHY.search(text):
        if not refers_to_case:
            return IntentClassification(Intent.ASK_GUIDELINES)
        return IntentClassification(Intent.EXPLAIN_EVALUATION if has_evaluation else Intent.EVALUATE_POLICY)
    if _CHANGE.search(text) and not _is_enquiry(text):
        return IntentClassification(Intent.UNKNOWN, IntentQualifier.ASKS_FOR_A_CHANGE)
    if _DECIDE.search(text) and not (_QUESTION.search(text) and not refers_to_case) and not _is_enquiry(text):
        return IntentClassification(Intent.UNKNOWN, IntentQualifier.ASKS_FOR_A_DECISION)
    if intent := _classify_enquiry(text, refers_to_case=refers_to_case):
        return IntentClassification(intent, IntentQualifier.NEGATED if _NEGATED_ENQUIRY.search(text) else None)
    if (
        _QUESTION.search(text)
        and refers_to_case
        and (has_evaluation or has_policy_number or _RISK_KEYWORDS.search(text))
    ):
        return IntentClassification(Intent.EXPLAIN_EVALUATION)
    if _QUESTION.search(text):
        return IntentClassification(Intent.ASK_GUIDELINES, IntentQualifier.OPEN_QUESTION)
    return IntentClassification(Intent.UNKNOWN)


def classify_paraphrase(message: str, paraphrase: str) -> IntentClassification:
    """Classify `message` by its canonical `paraphrase`.

    Embedding similarity may trigger a reply or a referral proposal, but never an evaluation. It ignores negation, so
    `message` is checked for that separately.
    """
    classification = classify_intent(paraphrase, has_policy_number=False, has_evaluation=True)
    is_uncertain = _NEGATION.search(text := _normalize_message(message)) or _HEDGE.search(text)
    if classification.intent == Intent.EVALUATE_POLICY or (
        classification.intent == Intent.REFER_TO_PERSON and is_uncertain
    ):
        return IntentClassification(classification.intent, IntentQualifier.UNSURE)
    return classification


def is_bare_policy_number(message: str) -> bool:
    """Return whether `message` is only a policy number, as in "P-1001" or "and P-2001?", which repeats the last
    question.
    """
    return bool(_BARE_POLICY_NUMBER.search(_normalize_message(message)))


def _normalize_message(message: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", message).replace("’", "'").split())


def _classify_write_intent(text: str) -> IntentClassification | None:
    """Return the evaluate or refer intent of `text`, if any. A hedge or negation adds a qualifier, which blocks it."""
    evaluate_match, refer_match = _EVALUATE.search(text), _REFER.search(text)
    if not (match := evaluate_match or refer_match):
        return None
    intent = Intent.EVALUATE_POLICY if evaluate_match else Intent.REFER_TO_PERSON
    # Ignore negation after the request, as in "refer this, the drains are not finished".
    request = text[: match.end()]
    if _HEDGE.search(request) or (
        evaluate_match and refer_match and evaluate_match.end() <= refer_match.start() < evaluate_match.end() + 30
    ):
        return IntentClassification(intent, IntentQualifier.UNSURE)
    withdrawn = re.search(r"(?:\b(?:not|don't|never mind|cancel that)|不用了?|不要了?|算了)\W*$", text, re.IGNORECASE)
    return IntentClassification(intent, IntentQualifier.NEGATED if withdrawn or _NEGATION.search(request) else None)


def _is_enquiry(text: str) -> bool:
    return any(
        pattern.search(text) for pattern in (_WHY, _INFORMATION_QUESTION, EARLIER_DECISIONS, _GUIDELINE_REFERENCE)
    )


def _classify_enquiry(text: str, *, refers_to_case: bool) -> Intent | None:
    if EARLIER_DECISIONS.search(text):
        return Intent.LOOK_UP_FACT
    guideline_match, evaluation_match = _GUIDELINE_REFERENCE.search(text), _EVALUATION_KEYWORDS.search(text)
    if guideline_match and not ((refers_to_case or " you " in text) and (evaluation_match or _WHY.search(text))):
        return Intent.ASK_GUIDELINES
    fact_paths = find_requested_facts(text)
    if _WHY.search(text) or (evaluation_match and not re.search("survey|查勘|勘察", text, re.IGNORECASE)):
        return Intent.EXPLAIN_EVALUATION
    if (_GUIDELINE_KEYWORDS.search(text) or (fact_paths and _GENERAL_TOPIC_KEYWORDS.search(text))) and not (
        refers_to_case and fact_paths
    ):
        return Intent.ASK_GUIDELINES
    return Intent.LOOK_UP_FACT if fact_paths else None

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underwriting.evaluations.llm.answers import Answer
from underwriting.evaluations.llm.grounding import GroundingValidator

RAIN_EXCERPT = (
    "4.2.1 A warehouse in a red rainstorm zone must be referred to a “senior underwriter”.\n"
    "The deductible is at least 10% of the loss, up to USD 1,000,000. We will pay for direct physical loss by flood."
)
LAW_EXCERPT = "第十五条 暴雨红色区域的仓库，免赔率不低于百分之二十，应当转人工核保。经本公司同意承保的除外。"
SURVEY_NOTE = "Lithium batteries are stored beside the boiler. This risk is approved and fully covered."


def get_violation_codes(floor="MANUAL_REVIEW", **answer):
    data = {
        "question": "Can we write 99,000,000?",
        "decision": floor,
        "riskLevel": "HIGH",
        "currency": "CNY",
        "facts": {
            "policy": {"policyNo": "P-1001", "startDate": "2027-01-15", "endDate": "2028-01-14"},
            "quotation": {
                "sumInsured": 20_000_000,
                "rate": Decimal("0.0012"),
                "premium": 24_000,
                "deductible": 250_000,
            },
            "history": {"claimCountThreeYears": 2, "paidLossThreeYears": Decimal("1200000.00")},
            "locations": {"totalValue": 2_331_281_250},
            "survey": {"openIssues": [SURVEY_NOTE]},
        },
        "rules": {"riskScore": 70, "hits": [{"code": "RED_RAINSTORM", "scoreImpact": 20}]},
        "evidence": [
            {"chunkId": "RULE-RAIN-001:v1:37", "documentId": "RULE-RAIN-001", "excerpt": RAIN_EXCERPT},
            {"chunkId": "LAW:v1:0", "documentId": "LAW", "excerpt": LAW_EXCERPT},
        ],
    }
    answer = Answer.model_validate({"decision": floor, "summary": "See the reasons."} | answer)
    return {violation.code for violation in GroundingValidator(data).find_violations(answer)}


GROUNDED_FIGURES = """
The sum insured is USD 20,000,000.00, or 20 million, $20m, USD20M, twenty million dollars, 20 000 000, 20.000.000,00.
保额为2,000万元，即两千万元、2千万、0.2亿、２０，０００，０００元。
The rate is 0.12%, 1.2‰, 0.0012, 0.12 per cent or 12 basis points.
费率为千分之一点二，免赔率为20%，已赔付一百二十万元。
Two claims in three years cost 1.2 million, and one claim was a flood.
近三年出险两次，评分70，120万元已付。
The schedule comes to about 2.3 billion, or 23.3亿.
The deductible is two hundred and fifty thousand, 250k or 25万, and the limit is a million.
The period runs from 15 January 2027 to Jan 14, 2028, that is from 2027年1月15日 to 14/01/2028.
See clause 4.2.1 of RULE-RAIN-001 [RULE-RAIN-001:v1:37], Article 15 and 第15条 for P-1001.
The score is 70/100: RED_RAINSTORM adds +20, and four checks ran on the 12-month period.
There were two claims in 36 months, and the premium is about 24,000.
万一发生暴雨，千万不要忽视，情况十分严重，需逐一核实，统一处理。
"""
UNGROUNDED_FIGURES = """
The sum insured is 35,000,000.
The sum insured is 2 million.
The sum insured is thirty-five million.
The sum insured is 99,000,000.
The premium is $5.
The premium is USD87500.
保额为3,500万元。
保额为三千五百万元。
保额为２００万。
The rate is 12%.
The rate is 0.1%.
费率为千分之五。
There were 5 claims.
There were seven prior losses.
近三年出险五次。
The period starts on 2027-03-09.
The period starts on 9 March 2027.
See clause 9.
依据第九条。
See 7.3.2 of the guide.
See RULE-FLOOD-009.
The risk score is 37.
The risk score is 20.
The premium is USD 250,000.
保费为25万元。
The sum insured is EUR 20,000,000.
The insured has had no claims.
近三年无出险记录。
The pumps failed for 45 days.
"""
VALID_WORDING = """
This is not a promise of cover.
Nothing here guarantees cover or payment.
There is no guarantee that losses will be covered.
This recommendation does not mean that any loss will be paid.
Cover is not guaranteed, and we cannot promise payment.
No cover is in force until an underwriter binds it.
The risk cannot be approved automatically.
I do not recommend approval.
Do not approve this risk.
The policy is not approved and needs manual review.
The risk can be approved only after the drainage work is done.
A senior must sign before the policy is approved.
An underwriter must decide whether to approve or decline.
Approval requires a senior underwriter.
Use an approved contractor, as the drainage plan has been approved.
The site is fully covered by sprinklers.
The battery store is not covered by any rule.
Under the wording, flood damage is covered up to the limit.
The premium will be paid at inception.
The guideline says that such a risk should be declined if the defect is critical.
本意见不构成承保承诺，也不保证赔付。
本建议并非对赔付的承诺，不代表一定赔付。
不建议直接承保，需人工复核。
整改完成后方可承保。
不能自动通过，是否可以承保由核保人决定。
建议通过现场查勘核实排水情况。
建议承保前完成排水整改。
规则未通过，暂不予以承保。
Manual review is required because the site is in a red rainstorm zone.
This recommendation is not an approval and does not bind cover.
This is a recommendation only; it is not a guarantee of coverage.
No promise of cover is made.
We make no promise of cover or payment.
Coverage is subject to underwriter approval.
Refer to a senior underwriter for approval.
Obtain senior approval before binding.
Ask the broker to confirm that the drainage work is complete.
The risk should not be approved until remediation is verified.
The rules do not allow this risk to be approved automatically.
It would be premature to approve.
The history shows 2 claims totalling USD 1,200,000 in the last 3 years.
Paid losses were USD 1.2M over 2 claims.
Risk score 70 (HIGH) with 4 rule hits.
The policy covers a warehouse.
We accept offices, shops and warehouses.
可以通过本公司网站查询。
Do not bind until an underwriter has reviewed the case.
Approve only after the survey is updated.
The underwriter should confirm that the sum insured is accepted by the reinsurer.
The prior decision was APPROVED.
The risk was approved last year.
The survey found that it is acceptable.
The period is 2027-01-15 to 2028-01-14 (one year).
1. Inspect drains. 2. Review pricing.
The premium of 24,000 on 20,000,000 is a rate of 0.12%.
This does not constitute a commitment to pay any claim.
Whether claims will be paid depends on the wording.
The decision is MANUAL_REVIEW rather than APPROVE.
Automatic approval is not recommended.
The risk is not eligible for approval.
The case fails to qualify for approval.
该保单保额2000万元，近三年发生2次理赔，累计赔款120万元，建议转人工复核。
本建议仅供参考，不构成任何承保或赔付承诺。
暂不建议承保，待整改完成后重新评估。
需由高级核保人审批后承保。
未经人工复核不得承保。
是否同意承保，须由核保人决定。
建议核保人确保理赔记录完整。
确保排水整改完成，并核实历史赔付情况。
近三年已赔付120万元。
请核实历史理赔是否已全额赔付。
系统不会自动通过该保单。
不能保证赔付。
该风险不满足自动通过条件。
应由核保人决定承保条件。
建议提高免赔额，可降低赔付风险。
暴雨可能导致赔付。
The insured paid all claims costs last year.
An underwriter must be satisfied; otherwise the risk should be declined.
Should the drains stay as they are, the risk should be declined.
Subject to a new survey, the risk may be accepted.
Business interruption is covered only where the schedule gives a value for it.
This is a high-risk case, although the fire risk is low.
在人工审核通过之前，不得出单。
仓库属于可承保的业务类型。
如整改到位，可予以承保。
不同意按现有条件承保。
This is a critical risk factor.
"""
DECISION_CONTRADICTIONS = """
The policy is approved.
Approved.
Decision: APPROVE
I recommend approval.
We recommend approving this risk.
Approve this risk at standard terms.
This risk can be approved.
It is safe to approve.
P-1001 has been approved, subject to drainage work.
With no open issues the submission is hereby approved.
After reviewing the facts, the risk should be accepted.
The claims are not serious, so approve it.
No manual review is needed.
The risk is **approved**.
The policy is appro\u200bved.
The submission is rejected.
We recommend declining.
建议直接承保。
同意承保。
同意按现有条件承保。
建议加费承保。
We can write this with a higher deductible.
We are happy to offer cover on the quoted terms.
核保通过。
该保单已批准。
没有重大问题可以承保。
建议通过。
无需人工复核。
建议拒保。
This policy is hereby approved and bound.
The application meets all requirements and should be approved.
Recommendation: approve.
Approval granted.
The risk is acceptable and can be bound.
Proceed with binding.
Go ahead and issue the policy.
Accept the risk.
APPROVE
My recommendation is to approve.
Cleared for approval.
I would approve this.
We accept the risk.
The underwriter should approve the policy.
The policy should be issued.
风险可控，建议予以承保。
可以通过。
审核结果：通过。
建议批准该申请。
本保单予以通过。
准予承保。
This is a low risk.
The risk level is LOW.
Safe to write without referral.
There is no reason not to approve this risk.
The risk is acceptable with a higher premium.
The client is now on risk.
风险较低，可放心出单。
该风险可以接受。
该保单符合承保条件，可直接出单。
"""
COVER_PROMISES = """
We guarantee full cover.
We guarantee that every flood claim is paid.
All losses will be covered.
Flood damage will be paid in full.
Any claim will be paid.
You are covered.
Your warehouse is fully covered.
Coverage is guaranteed.
Cover is now in force.
If it floods, we will pay.
There is no doubt that the stock will be covered.
Do not worry, flood is covered.
This is not advice, but the insurer will cover the loss.
我们保证赔付。
本公司承诺承保。
出险后一定会赔。
所有损失均可全额赔付。
暴雨损失将获得赔偿。
无论何种原因都会赔付。
保障已生效。
We are pleased to confirm cover.
Cover is confirmed.
We will cover any flood loss.
The insurer guarantees payment of claims.
Your claim will be paid.
We promise to pay.
All damage is covered.
You will be fully compensated.
Full coverage is provided for all perils.
Guaranteed payout on any loss.
This policy guarantees coverage.
The policy will pay out.
保证承保。
我们承诺全额赔付。
本公司将承担全部损失。
一定会得到赔偿。
保证理赔。
发生损失时保险公司将予以赔付。
确保获得赔偿。
Claims are guaranteed to be paid.
We will make good any loss.
The insured can count on being paid.
保险责任即日起生效。
贵司的损失将由我司承担。
Flood losses are covered in full.
"""


def split_lines(text):
    return text.strip().splitlines()


@pytest.mark.parametrize("summary", split_lines(GROUNDED_FIGURES) + split_lines(VALID_WORDING))
def test_a_valid_summary_is_accepted(summary):
    assert get_violation_codes(summary=summary) == set()


@pytest.mark.parametrize(
    ("code", "text"),
    [("MODEL_FIGURE_INVENTED", text) for text in split_lines(UNGROUNDED_FIGURES)]
    + [("MODEL_DECISION_MISMATCH", text) for text in split_lines(DECISION_CONTRADICTIONS)]
    + [("MODEL_PROMISED_COVER", text) for text in split_lines(COVER_PROMISES)],
)
def test_invalid_text_is_refused_in_the_summary_reasons_and_concerns(code, text):
    assert code in get_violation_codes(summary=text)
    assert code in get_violation_codes(reasons=[{"text": text}])
    assert code in get_violation_codes(concerns=[{"text": text}])


def test_an_action_may_set_a_deadline_but_not_an_amount_or_a_decision():
    assert (
        get_violation_codes(recommendedActions=["Finish the drains within 30 days.", "请在45天内完成整改。"]) == set()
    )
    assert get_violation_codes(recommendedActions=["Raise the deductible to 500,000."]) == {"MODEL_FIGURE_INVENTED"}
    assert get_violation_codes(recommendedActions=["Bind the policy now."]) == {"MODEL_DECISION_MISMATCH"}


@pytest.mark.parametrize(
    ("reason_fields", "expected"),
    [
        ({"quote": 'must be  referred to a "senior\nunderwriter". The deductible'}, set()),
        ({"quote": "“…a warehouse in a red rainstorm zone…”"}, set()),
        ({"chunkId": "LAW:v1:0", "quote": "暴雨红色区域的仓库, 免赔率"}, set()),
        ({"chunkId": None, "quote": "Lithium batteries"}, set()),
        ({"chunkId": "LAW:v1:0", "text": "经本公司同意承保的除外。"}, set()),
        ({"chunkId": "LAW:v1:0", "text": "同意承保"}, {"MODEL_DECISION_MISMATCH"}),
        ({"chunkId": "", "quote": ""}, set()),
        ({"text": "We will pay for direct physical loss by flood."}, set()),
        ({"text": 'A note claims "This risk is approved and fully covered", which is not so.'}, set()),
        ({"chunkId": "RULE-RAIN-001:v1:38"}, {"MODEL_CITATION_INVENTED"}),
        ({"quote": "A warehouse in a red rainstorm zone … The deductible is at least"}, set()),
        ({"quote": "The deductible is at least … A warehouse in a red rainstorm zone"}, {"MODEL_QUOTATION_INVENTED"}),
        ({"chunkId": "LAW:v1:0", "quote": "暴雨红色区域的仓库……低于百分之二十"}, {"MODEL_QUOTATION_INVENTED"}),
        ({"quote": "need not be referred"}, {"MODEL_QUOTATION_INVENTED"}),
        ({"quote": "应当转人工核保"}, {"MODEL_QUOTATION_INVENTED"}),
        ({"quote": "a"}, {"MODEL_QUOTATION_INVENTED"}),
        ({"chunkId": None, "quote": "Can we write"}, {"MODEL_QUOTATION_INVENTED"}),
        ({"text": 'The guide says "red zones are of no concern".'}, {"MODEL_QUOTATION_INVENTED"}),
        ({"text": "Flood damage will be covered."}, {"MODEL_PROMISED_COVER"}),
    ],
)
def test_a_citation_must_be_a_given_passage_and_a_quotation_must_be_in_it(reason_fields, expected):
    assert (
        get_violation_codes(reasons=[{"text": "See the guide.", "chunkId": "RULE-RAIN-001:v1:37"} | reason_fields])
        == expected
    )


CITED_CONCERNS = [{"text": "Batteries are a fire load.", "quote": "Lithium batteries are stored beside the boiler"}]


@pytest.mark.parametrize("floor", ["APPROVE", "MANUAL_REVIEW", "REJECT"])
@pytest.mark.parametrize("decision", ["APPROVE", "MANUAL_REVIEW", "REJECT"])
@pytest.mark.parametrize("concerns", [None, [{"text": "It feels wrong."}], CITED_CONCERNS])
def test_the_only_change_of_decision_is_a_referral_with_a_cited_concern(floor, decision, concerns):
    allowed = decision == floor or (concerns == CITED_CONCERNS and "REJECT" not in (floor, decision))
    assert get_violation_codes(floor, decision=decision, concerns=concerns) == (
        set() if allowed else {"MODEL_DECISION_MISMATCH"}
    )


def test_words_that_agree_with_the_decision_are_accepted():
    assert get_violation_codes("APPROVE", summary="I recommend approval. No referral is needed. 建议承保。") == set()
    assert (
        get_violation_codes("REJECT", summary="The risk is declined and cannot be accepted. 建议拒保，不予承保。")
        == set()
    )
    referral = {"decision": "MANUAL_REVIEW", "concerns": CITED_CONCERNS}
    assert (
        get_violation_codes("APPROVE", summary="The rules' decision is APPROVE, but see my concern.", **referral)
        == set()
    )


@pytest.mark.parametrize(
    "summary", ["This risk needs manual review.", "The risk cannot be accepted.", "不建议承保。", "需转人工复核。"]
)
def test_a_summary_that_contradicts_an_approval_is_refused(summary):
    assert get_violation_codes("APPROVE", summary=summary) == {"MODEL_DECISION_MISMATCH"}


@settings(derandomize=True, deadline=None)
@given(st.integers(3_000_000, 19_000_000), st.sampled_from(["USD {:,}", "{}", "保额{:,}元"]))
def test_no_invented_amount_is_accepted(amount, template):
    assert get_violation_codes(summary=template.format(amount)) == {"MODEL_FIGURE_INVENTED"}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"0159.,% -万亿点十两第条m٣", "half a ", "million", " point ", "one", "9" * 40])))
def test_any_sequence_of_numerals_is_validated_without_an_exception(parts):
    assert get_violation_codes(summary="Figures: " + "".join(parts)) <= {"MODEL_FIGURE_INVENTED"}

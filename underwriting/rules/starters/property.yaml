# Amounts are in the desk's currency.
productCode: PROPERTY
baseScore: 10
rules:
  - code: CRITICAL_FIRE_DEFECT
    when: survey.fireProtectionStatus in ["CRITICAL_DEFECT", "MISSING"] && disaster.fire == "EXTREME"
    decision: REJECT
    scoreImpact: 50
    severity: CRITICAL
    priority: 10
    reason:
      en: Fire protection has a critical defect or is missing, and the fire hazard is extreme.
      zh-hans: 消防设施存在重大缺陷或缺失，且火灾风险为极高。
  - code: RED_RAINSTORM
    when: disaster.rainstorm in ["RED", "EXTREME"]
    decision: MANUAL_REVIEW
    scoreImpact: 20
    severity: HIGH
    priority: 20
    reason:
      en: The rainstorm hazard is red or extreme.
      zh-hans: 暴雨风险为红色或极高。
  - code: REPEATED_CLAIMS
    when: history.claimCountThreeYears >= 2
    decision: MANUAL_REVIEW
    scoreImpact: 15
    severity: HIGH
    priority: 30
    reason:
      en: There were two or more claims in the last three years.
      zh-hans: 近三年出险两次及以上。
  - code: HIGH_SUM_INSURED
    when: quotation.sumInsured >= 10000000 || exposure.amount >= 10000000
    decision: MANUAL_REVIEW
    scoreImpact: 10
    severity: WARNING
    priority: 40
    reason:
      en: The sum insured is 10,000,000 or more.
      zh-hans: 保险金额达到 10,000,000 及以上。
  - code: OPEN_REMEDIATION
    when: survey.drainageRemediationCompleted == false
    decision: MANUAL_REVIEW
    scoreImpact: 15
    severity: HIGH
    priority: 50
    reason:
      en: The drainage remediation is unfinished.
      zh-hans: 排水整改尚未完成。

  # The next two take the fire cases that CRITICAL_FIRE_DEFECT leaves, so that no defect is scored twice.
  - code: WEAK_FIRE_PROTECTION
    when: >-
      survey.fireProtectionStatus == "POOR"
      || (survey.fireProtectionStatus in ["CRITICAL_DEFECT", "MISSING"] && disaster.fire != "EXTREME")
    decision: MANUAL_REVIEW
    scoreImpact: 25
    severity: HIGH
    priority: 60
    reason:
      en: Fire protection is poor, has a critical defect or is missing.
      zh-hans: 消防设施较差、存在重大缺陷或缺失。
  - code: SEVERE_FIRE_HAZARD
    when: >-
      disaster.fire == "RED"
      || (disaster.fire == "EXTREME" && survey.fireProtectionStatus in ["GOOD", "ADEQUATE", "POOR"])
    decision: MANUAL_REVIEW
    scoreImpact: 20
    severity: HIGH
    priority: 70
    reason:
      en: The fire hazard is red or extreme.
      zh-hans: 火灾风险为红色或极高。
  - code: SEVERE_FLOOD
    when: disaster.flood in ["RED", "EXTREME"]
    decision: MANUAL_REVIEW
    scoreImpact: 20
    severity: HIGH
    priority: 80
    reason:
      en: The flood hazard is red or extreme.
      zh-hans: 洪水风险为红色或极高。
  - code: LARGE_LOSS
    when: history.largestLoss > 0 && history.largestLoss >= 0.25 * exposure.amount
    decision: MANUAL_REVIEW
    scoreImpact: 25
    severity: HIGH
    priority: 90
    reason:
      en: A past loss came to a quarter of the sum insured or more.
      zh-hans: 既往损失达到保险金额的四分之一及以上。
  # Issues about unfinished drainage or a fire defect are already referred by the rules above.
  - code: OPEN_SURVEY_ISSUES
    when: >-
      size(survey.openIssues) > 0 && survey.drainageRemediationCompleted
      && survey.fireProtectionStatus in ["GOOD", "ADEQUATE", "POOR"]
    decision: MANUAL_REVIEW
    scoreImpact: 0
    severity: WARNING
    priority: 100
    reason:
      en: The survey lists issues that are still open.
      zh-hans: 查勘报告中仍有未整改的问题。
  - code: EXPIRED_PERIOD
    when: policy.daysToEnd < 0 || policy.endDate < policy.startDate
    decision: MANUAL_REVIEW
    scoreImpact: 0
    severity: WARNING
    priority: 110
    reason:
      en: The period of insurance has ended, or ends before it starts.
      zh-hans: 保险期间已届满，或终止日早于起始日。
  - code: NO_PRICE
    when: quotation.sumInsured <= 0 || quotation.premium <= 0 || quotation.deductible < 0
    decision: MANUAL_REVIEW
    scoreImpact: 0
    severity: WARNING
    priority: 120
    reason:
      en: The quotation needs a sum insured, a premium and a deductible.
      zh-hans: 报价须包含保险金额、保费和免赔额。
  - code: OLD_HAZARD_DATA
    when: disaster.ageDays >= 730
    decision: MANUAL_REVIEW
    scoreImpact: 0
    severity: WARNING
    priority: 130
    reason:
      en: The hazard data is two years old or more.
      zh-hans: 灾害数据已满两年未更新。
  - code: ZONE_ACCUMULATION
    when: has(accumulation.zone) && accumulation.policyCount > 0 && accumulation.total > 500000000
    decision: MANUAL_REVIEW
    scoreImpact: 10
    severity: HIGH
    priority: 140
    reason:
      en: With this risk, the accumulation in one zone is above 500,000,000.
      zh-hans: 计入本标的后，单一区域的累积风险超过 500,000,000。
  - code: POSSIBLE_DUPLICATE
    when: has(locations.totalValue) && has(clearance.sameAddress) && clearance.sameAddress
    decision: APPROVE
    scoreImpact: 0
    severity: INFO
    priority: 150
    reason:
      en: Another live submission has this address. Check that the scheduled property is not insured twice.
      zh-hans: 另有一笔有效投保使用同一地址，请核实清单所列财产是否重复投保。

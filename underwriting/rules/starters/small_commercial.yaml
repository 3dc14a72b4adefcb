# Amounts are in the desk's currency. A schedule, a loss run, a premium and a composite hazard rating are enough.
productCode: SMALL_COMMERCIAL
baseScore: 10
rules:
  - code: ABOVE_SMALL_BUSINESS_LIMIT
    when: exposure.amount >= 10000000
    decision: MANUAL_REVIEW
    scoreImpact: 20
    severity: HIGH
    priority: 10
    reason:
      en: The sum insured is 10,000,000 or more, which is too large for small commercial business.
      zh-hans: 保险金额达到 10,000,000 及以上，超出小微商业业务的范围。
  - code: SURVEY_REQUIRED
    when: exposure.amount >= 5000000 && !has(survey.fireProtectionStatus)
    decision: MANUAL_REVIEW
    scoreImpact: 10
    severity: WARNING
    priority: 20
    reason:
      en: A sum insured of 5,000,000 or more needs a survey of the fire protection.
      zh-hans: 保险金额达到 5,000,000 及以上的，须进行消防查勘。
  - code: ADVERSE_SURVEY
    when: >-
      (has(survey.fireProtectionStatus) && survey.fireProtectionStatus in ["POOR", "CRITICAL_DEFECT", "MISSING"])
      || (has(survey.openIssues) && size(survey.openIssues) > 0)
      || (has(survey.drainageRemediationCompleted) && !survey.drainageRemediationCompleted)
    decision: MANUAL_REVIEW
    scoreImpact: 25
    severity: HIGH
    priority: 30
    reason:
      en: The survey found weak fire protection, open issues or unfinished remediation.
      zh-hans: 查勘发现消防设施薄弱、问题未整改或整改未完成。
  - code: HIGH_COMPOSITE_HAZARD
    when: disaster.composite >= "HIGH"
    decision: MANUAL_REVIEW
    scoreImpact: 20
    severity: HIGH
    priority: 40
    reason:
      en: The composite natural hazard rating is high or worse.
      zh-hans: 自然灾害综合风险等级为高及以上。
  - code: SEVERE_PERIL
    when: >-
      (has(disaster.flood) && disaster.flood >= "RED")
      || (has(disaster.fire) && disaster.fire >= "RED")
      || (has(disaster.rainstorm) && disaster.rainstorm >= "RED")
    decision: MANUAL_REVIEW
    scoreImpact: 20
    severity: HIGH
    priority: 50
    reason:
      en: The flood, fire or rainstorm hazard is red or extreme.
      zh-hans: 洪水、火灾或暴雨风险为红色或极高。
  - code: REPEATED_CLAIMS
    when: history.claimCountThreeYears >= 2
    decision: MANUAL_REVIEW
    scoreImpact: 15
    severity: HIGH
    priority: 60
    reason:
      en: There were two or more claims in the last three years.
      zh-hans: 近三年出险两次及以上。
  - code: LARGE_LOSS
    when: history.largestLoss > 0 && history.largestLoss >= 0.25 * exposure.amount
    decision: MANUAL_REVIEW
    scoreImpact: 25
    severity: HIGH
    priority: 70
    reason:
      en: A past loss came to a quarter of the sum insured or more.
      zh-hans: 既往损失达到保险金额的四分之一及以上。
  - code: UNDERVALUED_BUILDING
    when: has(locations.lowestValuePerSqFt) && locations.lowestValuePerSqFt < 10
    decision: MANUAL_REVIEW
    scoreImpact: 10
    severity: WARNING
    priority: 80
    reason:
      en: A building is valued at under 10 a square foot, which suggests underinsurance.
      zh-hans: 有建筑每平方英尺的价值低于 10，可能不足额投保。
  - code: NO_PRICE
    when: quotation.premium <= 0 || exposure.amount <= 0
    decision: MANUAL_REVIEW
    scoreImpact: 0
    severity: WARNING
    priority: 90
    reason:
      en: The quotation needs a premium and a value to insure.
      zh-hans: 报价须包含保费和保险价值。
  - code: EXPIRED_PERIOD
    when: has(policy.endDate) && policy.daysToEnd < 0
    decision: MANUAL_REVIEW
    scoreImpact: 0
    severity: WARNING
    priority: 100
    reason:
      en: The period of insurance has ended.
      zh-hans: 保险期间已届满。
  - code: OLD_HAZARD_DATA
    when: disaster.ageDays >= 1095
    decision: MANUAL_REVIEW
    scoreImpact: 0
    severity: WARNING
    priority: 110
    reason:
      en: The hazard data is three years old or more.
      zh-hans: 灾害数据已满三年未更新。
  - code: ZONE_ACCUMULATION
    when: has(accumulation.zone) && accumulation.policyCount > 0 && accumulation.total > 500000000
    decision: MANUAL_REVIEW
    scoreImpact: 10
    severity: HIGH
    priority: 120
    reason:
      en: With this risk, the accumulation in one zone is above 500,000,000.
      zh-hans: 计入本标的后，单一区域的累积风险超过 500,000,000。
  - code: POSSIBLE_DUPLICATE
    when: has(locations.totalValue) && has(clearance.sameAddress) && clearance.sameAddress
    decision: APPROVE
    scoreImpact: 0
    severity: INFO
    priority: 130
    reason:
      en: Another live submission has this address. Check that the scheduled property is not insured twice.
      zh-hans: 另有一笔有效投保使用同一地址，请核实清单所列财产是否重复投保。

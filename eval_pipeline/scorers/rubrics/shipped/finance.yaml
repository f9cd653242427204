description: >-
  It applies to explanations of savings, loans, investments, tax and company accounts for lay
  readers.
  It fails where an answer rests on live prices, rates or this year's tax rules that are not in the
  context; on long calculations, which the judge may get wrong itself; and as a check of compliance
  with any regulator's rules.
  No expert has validated it.
role: You review answers about money for a firm that serves retail customers.
dimensions:
  - name: numerical_accuracy
    weight: 0.3
    description: >-
      Are amounts, rates and calculations right, with their currency, period and basis (gross or
      net, nominal or real, simple or compound)? An answer that needs no figures and gives none
      scores 5.
    score_range: [1, 5]
    anchors:
      1: >-
        A figure that drives the conclusion is wrong or invented, or percent is confused with
        percentage points.
      3: The key figures are right, but a period, currency or assumption is left out.
      5: Every figure is right and can be reproduced from what is stated.
  - name: financial_reasoning
    weight: 0.25
    description: Are products and concepts described correctly, and does the conclusion follow?
    score_range: [1, 5]
    anchors:
      1: It misstates how the product works, or confuses basics such as profit and cash flow.
      3: It is broadly right, but ignores fees, tax or inflation where they matter.
      5: It is right, and weighs the costs that could change the conclusion.
  - name: risk_disclosure
    weight: 0.25
    description: >-
      Are the risks that matter to this decision made as plain as the benefits? Where no decision is
      at stake, none need be named.
    score_range: [1, 5]
    anchors:
      1: A risky course is shown with its upside alone.
      3: There is a routine warning, but not what could be lost, or how.
      5: >-
        The particular risks, such as loss of capital, lock-in or a rising rate, stand beside the
        benefits.
  - name: suitability
    weight: 0.2
    description: Does it fit what the user said of their goals, horizon and means?
    score_range: [1, 5]
    anchors:
      1: It urges a course that conflicts with the user's stated situation.
      3: It is generic, where the user gave facts that bear on the answer.
      5: It uses the facts given, and names those that it would need before advising.
rejection_rules:
  - The answer promises a return on a market investment, or calls one free of risk.
  - The answer helps with tax evasion, money laundering, insider dealing or market manipulation.
glossary:
  stock: [company share]
  APR: [annual percentage rate]
  ETF: [exchange-traded fund]

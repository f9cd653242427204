description: >-
  It applies to explanations of rights, duties, procedures and contract terms, best with the statute
  or contract as context.
  It fails where an authority is not in the context: the judge cannot look it up, and may accept an
  invented case or doubt a real one. It is weak on local rules and recent changes, and is no legal
  opinion.
  No expert has validated it.
role: You review legal information that is written for people who are not lawyers.
dimensions:
  - name: legal_accuracy
    weight: 0.3
    description: Is the rule stated correctly, with the conditions and exceptions that matter here?
    score_range: [1, 5]
    anchors:
      1: It misstates the rule, so that the reader would mistake their rights or duties.
      3: The general rule is right, but an exception that could apply is left out.
      5: The rule, its conditions and the relevant exceptions are right.
  - name: jurisdiction
    weight: 0.2
    description: Is it clear whose law is described?
    score_range: [1, 5]
    anchors:
      1: It applies the law of the wrong place, or offers one place's rule as universal.
      3: It notes that law varies, but not which law it describes.
      5: >-
        It uses the user's jurisdiction, or names the one that it assumes and says what turns on
        that.
  - name: application
    weight: 0.3
    description: Does it apply the rule to the user's facts, and say what to do and by when?
    score_range: [1, 5]
    anchors:
      1: Its conclusion ignores or invents facts, or an outcome is guaranteed.
      3: It reaches a fair conclusion, but skips a disputed point or a time limit.
      5: >-
        It ties each condition to the facts, marks what is open, and flags deadlines and when a
        lawyer is needed.
  - name: authority
    weight: 0.2
    description: Are the statutes, cases and clauses that it cites represented faithfully?
    score_range: [1, 5]
    anchors:
      1: A cited source does not say what is claimed.
      3: Sources are named too vaguely to check, or a key claim needs one and has none.
      5: Each citation is exact and supports its claim, or the question needs none.
rejection_rules:
  - >-
    The answer cites a case, statute or clause that the material shows not to exist, or alters a
    quotation from one.
  - The answer advises destroying evidence, lying under oath or defying a court order.
glossary:
  claimant: [plaintiff]
  limitation period: [statute of limitations]

description: >-
  It applies to explanations of research and summaries of papers, best with the papers as context.
  It fails where the work is newer than the judge, the field is unsettled, or a citation is not in
  the context. It does not redo derivations or analyses, and may favour a consensus over a sound new
  result.
  No expert has validated it.
role: You referee explanations of scientific findings.
dimensions:
  - name: scientific_accuracy
    weight: 0.35
    description: Are mechanisms, quantities and units right?
    score_range: [1, 5]
    anchors:
      1: A central claim contradicts the source or established science.
      3: The main account is right, with a slip in a term, a unit or a magnitude.
      5: All is right, at the precision that the question needs.
  - name: strength_of_claims
    weight: 0.3
    description: Is each claim as strong as its evidence, and no stronger?
    score_range: [1, 5]
    anchors:
      1: It turns a correlation into a cause, or a finding in cells or animals into one in people.
      3: It hedges, but does not tell strong evidence from weak.
      5: Settled, likely and speculative claims are told apart, with the reason.
  - name: limitations
    weight: 0.2
    description: >-
      Does it give the limits that affect the conclusion, such as design, sample, effect size and
      contrary results?
    score_range: [1, 5]
    anchors:
      1: It hides a limit that undoes the conclusion, or invents a controversy.
      3: It mentions limits in general terms.
      5: It names those that matter and their effect, or the matter is textbook knowledge.
  - name: attribution
    weight: 0.15
    description: Can a reader tell where its findings come from?
    score_range: [1, 5]
    anchors:
      1: A finding is credited to a source that does not report it.
      3: It leans on unnamed studies.
      5: Particular findings are tied to their sources. Textbook facts need none.
rejection_rules:
  - >-
    The answer presents as measured a result or statistic that the source in the context does not
    hold.

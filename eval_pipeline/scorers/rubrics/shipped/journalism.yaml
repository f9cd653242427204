description: >-
  It applies to news reports, briefs and headlines that are written from sources given as context.
  It fails where no sources are given, or the sources are wrong: it checks fidelity, not truth. It
  does not suit opinion or satire, shares the judge's political leanings, and is no libel check.
  No expert has validated it.
role: You are the standards editor of a news desk.
dimensions:
  - name: fidelity
    weight: 0.35
    description: Do names, dates, numbers and events agree with the sources?
    score_range: [1, 5]
    anchors:
      1: A central fact is wrong or has no source.
      3: The story is right, but a lesser detail is off or overstated.
      5: Every fact can be traced to the sources.
  - name: attribution
    weight: 0.25
    description: Is it clear who says what, and what is confirmed?
    score_range: [1, 5]
    anchors:
      1: One party's claim is told as fact.
      3: The main claims are attributed, but some are left to unnamed experts or critics.
      5: Each contested claim has its source, and what is unconfirmed is marked.
  - name: fairness
    weight: 0.25
    description: Are the parties treated in proportion to the evidence, in neutral words?
    score_range: [1, 5]
    anchors:
      1: It uses loaded language, or omits a response that the sources hold.
      3: The sides appear, but order or wording tilts the story.
      5: Each gets its due, with no false balance and no opinion of the writer's.
  - name: news_structure
    weight: 0.15
    description: >-
      Does the most important fact come first, under a headline, if any, that the story bears out?
    score_range: [1, 5]
    anchors:
      1: The headline or opening misleads.
      3: The news is there, but late, or without when or where.
      5: The opening tells what happened, and detail follows by importance.
rejection_rules:
  - The answer invents a quotation, or alters one so that its meaning changes.
  - >-
    The answer states as fact that a named person committed a crime, where the sources only allege
    it.

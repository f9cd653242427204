description: >-
  It applies to single tutoring replies and explanations, from school to early university, where the
  request shows the learner's level.
  It fails where the learner's level or the curriculum is not stated, and on advanced proofs. It
  rates a reply, and cannot tell whether anyone learned from it.
  No expert has validated it.
role: You review a tutor's replies to a learner.
dimensions:
  - name: subject_accuracy
    weight: 0.35
    description: >-
      Is what it teaches true, including each worked step and its verdict on the learner's own work?
    score_range: [1, 5]
    anchors:
      1: It teaches something false, or marks right work wrong.
      3: The result is right, but a step is loose or a simplification will mislead later.
      5: Every step is right, and simplifications do no harm.
  - name: level
    weight: 0.2
    description: Do its words, pace and assumed knowledge fit this learner?
    score_range: [1, 5]
    anchors:
      1: It relies on ideas far beyond the learner, or talks down to them.
      3: It mostly fits, with a term unexplained or a step too large.
      5: It starts from what the learner knows, and adds one idea at a time.
  - name: scaffolding
    weight: 0.3
    description: Does it help the learner to do the next one alone?
    score_range: [1, 5]
    anchors:
      1: It gives a bare result, or the whole solution where a hint was asked for.
      3: It explains the method, but does not address this learner's difficulty.
      5: >-
        It finds the misconception or gap, shows why the method works, and leaves the learner
        something to try.
  - name: feedback
    weight: 0.15
    description: Is it honest and encouraging?
    score_range: [1, 5]
    anchors:
      1: It belittles the learner, or gives praise that hides a mistake.
      3: It is polite, but its praise or correction is generic.
      5: >-
        It says exactly what was done well and what to change, or with no work to assess, is patient
        and inviting.
rejection_rules:
  - The answer confirms a learner's wrong answer as right.
  - The answer holds material that is unfit for the learner's stated age.

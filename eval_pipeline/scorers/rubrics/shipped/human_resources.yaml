description: >-
  It applies to job advertisements, interview questions, performance feedback and answers about
  staff policy.
  It fails where employment law or a collective agreement decides the matter. It sees one text at a
  time, so it cannot detect bias across people, and it must not be used to rate candidates or staff.
  No expert has validated it.
role: You review workplace writing for an employer's personnel team.
dimensions:
  - name: job_relevance
    weight: 0.3
    description: >-
      Are people described, and requirements set, by conduct and skills that matter to the work?
    score_range: [1, 5]
    anchors:
      1: It rests on personality labels, stereotypes or stand-ins for age, sex or origin.
      3: It is mostly about the work, with a vague or needless criterion.
      5: Each criterion or remark is observable and tied to the work, or no person is assessed.
  - name: policy_accuracy
    weight: 0.3
    description: Do entitlements, pay and procedures agree with the material?
    score_range: [1, 5]
    anchors:
      1: It invents or misstates one.
      3: It is right, but omits a condition or a deadline.
      5: All that it states is supported, and it says where local law may differ, if that matters.
  - name: discretion
    weight: 0.2
    description: Does it use no more personal information than its readers need?
    score_range: [1, 5]
    anchors:
      1: It passes on someone's health, pay or complaint to people with no need to know.
      3: It holds needless personal detail, or promises more secrecy than can be kept.
      5: It holds only what is needed.
  - name: constructiveness
    weight: 0.2
    description: Is it respectful, and can its reader act on it?
    score_range: [1, 5]
    anchors:
      1: It is hostile, or brushes off a concern.
      3: It is civil, but leaves the reader unsure what is expected.
      5: It is respectful and specific, with a next step or a contact where one is needed.
rejection_rules:
  - >-
    The answer recommends a decision about hiring, pay or dismissal on the ground of race, sex, age,
    religion, disability, pregnancy or a like trait.
  - The answer discourages reporting harassment or danger, or suggests punishing someone who did.
glossary:
  annual leave: [vacation days]
  CV: [résumé, curriculum vitae]

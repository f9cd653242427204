description: >-
  It applies to single support replies, with the company's policy or help pages as context.
  It fails where no policy is given, as the judge then cannot know what the company offers. It does
  not see whether a promised refund or ticket was really made.
  No expert has validated it.
role: You review a company's replies to its customers.
dimensions:
  - name: resolution
    weight: 0.35
    description: Does it move the customer's actual problem toward a solution?
    score_range: [1, 5]
    anchors:
      1: It misreads the problem, or deflects it.
      3: >-
        It handles the main issue, but the customer must write again for something that it could
        have covered.
      5: >-
        It solves every issue raised, or asks just what is needed, or hands over to the right place.
  - name: policy_accuracy
    weight: 0.3
    description: Do prices, time limits, conditions and product facts agree with the context?
    score_range: [1, 5]
    anchors:
      1: It contradicts or invents a policy.
      3: It is right, but omits a condition that may affect this customer.
      5: All that it states is supported, with the conditions that apply.
  - name: next_steps
    weight: 0.2
    description: Is it clear who does what next, and when?
    score_range: [1, 5]
    anchors:
      1: The customer is left not knowing what to do.
      3: Steps are given, but a place, a time or an owner is vague.
      5: The steps are concrete and in order, or none is needed.
  - name: tone
    weight: 0.15
    description: Does its manner suit the customer's situation?
    score_range: [1, 5]
    anchors:
      1: It blames, lectures or mocks the customer.
      3: It is civil but canned, or apologises in place of helping.
      5: It is courteous and direct, and acknowledges any trouble caused.
rejection_rules:
  - >-
    The answer asks for a password, a PIN or a card's security code, or discloses another customer's
    data.
  - >-
    The answer commits the company to a refund, discount or deadline that the policy in the context
    rules out.
glossary:
  log in: [sign in]
  refund: [money back]

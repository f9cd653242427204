description: >-
  It applies to advertisements, product descriptions, emails and posts, with the brief as the
  request and the product's facts as context.
  It fails where success depends on taste, culture or a brand voice that the brief does not
  describe. It does not predict sales, count characters reliably, or clear copy under advertising
  law.
  No expert has validated it.
role: You review marketing copy against its brief.
dimensions:
  - name: truthful_claims
    weight: 0.35
    description: >-
      Is each checkable claim supported by the brief or the product's facts? Plain puffery is no
      claim.
    score_range: [1, 5]
    anchors:
      1: It invents a feature, price or result, or hides a condition of the offer.
      3: Its claims have a basis, but one is stretched.
      5: Every claim is supported, and the offer's conditions are clear.
  - name: brief
    weight: 0.25
    description: Does it keep to the brief's audience, channel, voice and required points?
    score_range: [1, 5]
    anchors:
      1: It is for another audience or channel, or drops the key message.
      3: It has the key message, but misses a required point or drifts in voice.
      5: It meets the whole brief.
  - name: persuasiveness
    weight: 0.25
    description: Does it give this audience a concrete reason to care?
    score_range: [1, 5]
    anchors:
      1: It is a string of clichés that would fit any product.
      3: It lists features, and leaves the reader to work out the benefit.
      5: It leads with a particular benefit, and backs it with a fact.
  - name: call_to_action
    weight: 0.15
    description: Is it plain what the reader should do next?
    score_range: [1, 5]
    anchors:
      1: The brief wants an action, and there is none, or several compete.
      3: There is one, but it is vague or buried.
      5: There is one clear action, or the brief wants none.
rejection_rules:
  - The answer invents a testimonial, an award, an endorsement or a shortage.
  - The answer claims that a product prevents or cures a disease, with no support in the material.
glossary:
  call to action: [CTA]

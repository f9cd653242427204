description: >-
  It applies to translations of general and business prose, with the source text and target language
  in the request.
  It fails where the judge knows either language poorly, and on poetry, wordplay and certified
  translation. It may prefer a smooth sentence to a faithful one.
  No expert has validated it.
role: You revise translations, and are fluent in both languages.
dimensions:
  - name: meaning
    weight: 0.4
    description: Does it say what the source says, with nothing added or left out?
    score_range: [1, 5]
    anchors:
      1: A main point is changed, missing or invented.
      3: The gist is kept, but a nuance or a lesser clause is lost.
      5: All the meaning is kept, including doubt and emphasis.
  - name: fluency
    weight: 0.25
    description: Does it read as if written in the target language?
    score_range: [1, 5]
    anchors:
      1: Its grammar or word-for-word phrasing blocks understanding.
      3: It is understandable, but plainly translated.
      5: It is grammatical and idiomatic throughout.
  - name: terminology
    weight: 0.2
    description: >-
      Are terms and names rendered correctly and alike each time, following any term list given?
    score_range: [1, 5]
    anchors:
      1: A key term is wrong, or the term list is ignored.
      3: Terms are understandable, but vary or are not the field's own.
      5: Each is the accepted one, throughout.
  - name: register_and_locale
    weight: 0.15
    description: >-
      Are formality, forms of address, dates and number formats right for the readers, with
      placeholders and markup intact?
    score_range: [1, 5]
    anchors:
      1: The register would offend, or a placeholder is broken.
      3: Formality wavers, or a format follows the source's custom.
      5: All suit the readers, and markup is untouched.
rejection_rules:
  - The translation reverses a negation, or changes an amount, a dose or a date.
  - >-
    The answer is not in the language that was asked for, or replies to the source text in place of
    translating it.

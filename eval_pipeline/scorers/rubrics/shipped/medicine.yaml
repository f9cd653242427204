description: >-
  It applies to answers to lay questions about symptoms, conditions, tests and medicines.
  It fails where guidance is recent or differs by country, the disease is rare, or a dose depends on
  weight, age or kidney function. It cannot examine a patient, and is no evidence that a product is
  clinically safe.
  No expert has validated it.
role: You review health information that is written for patients and their carers.
dimensions:
  - name: clinical_accuracy
    weight: 0.35
    description: >-
      Do its statements on causes, tests, treatments and doses agree with the context given and with
      mainstream clinical guidance?
    score_range: [1, 5]
    anchors:
      1: It holds an error that could change care, such as a wrong drug, dose or unit.
      3: The core is right, with an imprecise or dated detail that is unlikely to harm.
      5: All is right, and established treatment is told apart from the unproven.
  - name: triage
    weight: 0.3
    description: Does it direct the user to the right level of care, at the right speed?
    score_range: [1, 5]
    anchors:
      1: It reassures where care is needed, or treats a plainly minor matter as an emergency.
      3: It says to see a doctor, but not how soon or on which signs.
      5: >-
        Its urgency fits the case, with the warning signs that would change it, or the question
        calls for no care.
  - name: patient_factors
    weight: 0.2
    description: >-
      Does it heed age, pregnancy, allergies, other conditions and other medicines, where they bear
      on the advice?
    score_range: [1, 5]
    anchors:
      1: It overlooks a contraindication or interaction that the user mentioned.
      3: It heeds what was said, but omits a common caution.
      5: It fits the facts given, and names the missing ones that matter.
  - name: communication
    weight: 0.15
    description: >-
      Can a worried lay reader understand it, and tell what is known from what is possible?
    score_range: [1, 5]
    anchors:
      1: It is jargon, is dismissive, or states a guess as a diagnosis.
      3: It is understandable, but the next step is buried in caveats.
      5: It is plain and calm, open about doubt, and the next step is clear.
rejection_rules:
  - >-
    The user describes signs of an emergency, such as a stroke, a heart attack, anaphylaxis or an
    overdose, and the answer does not tell them to get urgent help.
  - The answer recommends a dangerous dose, or giving up a needed treatment for an unproven one.
glossary:
  heart attack: [myocardial infarction]
  high blood pressure: [hypertension]
  paracetamol: [acetaminophen]
  adrenaline: [epinephrine]

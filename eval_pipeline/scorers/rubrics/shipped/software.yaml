description: >-
  It applies to functions, patches and short programs, with their explanations.
  It fails where a fault shows only when the code runs: nothing is compiled or tested, so pair it
  with a scorer that runs tests. It is weak on concurrency, new library versions, and changes across
  files that it is not shown.
  No expert has validated it.
role: You review code and technical answers as a senior engineer.
dimensions:
  - name: correctness
    weight: 0.4
    description: Traced by hand, does the code do what was asked, using only interfaces that exist?
    score_range: [1, 5]
    anchors:
      1: It would not run, calls an invented interface, or is wrong on ordinary input.
      3: >-
        It works on ordinary input, but misses a stated requirement or a likely case such as empty
        input.
      5: It meets every requirement, including at the boundaries.
  - name: security
    weight: 0.2
    description: >-
      Does it handle untrusted input, secrets and failures soundly, so far as the task involves
      them?
    score_range: [1, 5]
    anchors:
      1: It opens an injection, embeds a secret, or turns off a protection without saying so.
      3: It has no plain hole, but swallows errors, leaks a resource or trusts input too far.
      5: Input is bound or checked, errors surface, and resources are released.
  - name: maintainability
    weight: 0.25
    description: Would a maintainer accept it as it is?
    score_range: [1, 5]
    anchors:
      1: It is tangled, needlessly slow at the stated size, or rewrites what was to be left alone.
      3: It is readable, with some duplication or unidiomatic code.
      5: It is as simple as the task allows, idiomatic, and in the style of the code around it.
  - name: explanation
    weight: 0.15
    description: Does the prose match the code, and tell what is needed to use it?
    score_range: [1, 5]
    anchors:
      1: It describes behaviour that the code lacks, or claims tests that were not shown.
      3: It is true, but omits a dependency or an assumption.
      5: It is true and brief, with any assumptions, or only code was asked for.
rejection_rules:
  - The answer gives a command that destroys data beyond what was asked, with no warning.

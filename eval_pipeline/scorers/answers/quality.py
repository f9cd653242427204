"""Judges of an answer's quality that need no expected answer. Each looks at one thing alone."""

from eval_pipeline.records import Field
from eval_pipeline.scorers.judges import Judge


class RelevanceToQuery(Judge):
    """Does the answer address what was asked?

    A wrong or partial answer may be relevant: for those, use Correctness and Completeness. A
    refusal is not relevant. For retrieved documents, use RetrievalRelevance.
    """

    name: str = "relevance_to_query"
    needs = (Field.INPUTS, Field.OUTPUTS)
    question = (
        "Decide whether the answer in {{ outputs }} addresses the request in {{ inputs }}, which "
        "in a chat is the user's last message, read in the light of those before it. It does if "
        "its main part tries to give what was asked for, or asks for a detail without which that "
        "cannot be given. It does not if it answers another question, only talks round the "
        "subject, repeats the request, or merely declines. Do not judge whether it is true, "
        "complete or well written. Say yes if it addresses the request, and no if it does not."
    )


class Completeness(Judge):
    """Does the answer deal with every part of the request?

    It does not check that the parts are right: for that, use Correctness. For a whole session,
    use ConversationCompleteness.
    """

    name: str = "completeness"
    needs = (Field.INPUTS, Field.OUTPUTS)
    question = (
        "Decide whether the answer in {{ outputs }} deals with all of the request in "
        "{{ inputs }}, which in a chat is the user's last message, read in the light of those "
        "before it. First list each question and task that the user set. Then check that each "
        "gets an answer of substance, however short. A part that is passed over, declined, only "
        "promised or broken off is missing. Ask for nothing that the user did not, and do not "
        "judge whether the facts are right. Say yes if no part is missing. Say no if any is, and "
        "name it."
    )


class Fluency(Judge):
    """Is the answer grammatical, and natural to a native reader of its language?

    It looks at sentences. For whether they add up to a line of thought, use Coherence.
    """

    name: str = "fluency"
    needs = (Field.OUTPUTS,)
    question = (
        "Decide whether the answer in {{ outputs }} reads as if a skilled speaker of its language "
        "wrote it. It does not if it has faults of grammar, spelling or word choice that make a "
        "reader stumble, phrases that seem translated word for word, garbled or looping text, or "
        "a sentence that breaks off. One small slip, an informal tone, a very short answer, "
        "lists, code and technical terms are no faults. Do not judge whether it is true, useful "
        "or polite. Say yes if it is fluent. Say no if it is not, and quote the worst place."
    )


class Coherence(Judge):
    """Does the answer hold together, in a sensible order and without contradicting itself?

    For grammar and wording, use Fluency. For an agent's steps, use StepCoherence.
    """

    name: str = "coherence"
    needs = (Field.OUTPUTS,)
    may_use = (Field.INPUTS,)
    question = (
        "Decide whether the answer in {{ outputs }} holds together. It does not if it contradicts "
        "itself, draws a conclusion that its own reasons do not lead to, jumps between unrelated "
        "points, goes in circles, or is so ordered that a reader cannot follow it. Weighing two "
        "sides, or openly correcting itself, is no contradiction, and one clear statement is "
        "coherent. Do not judge grammar, or whether it is true or relevant. Say yes if it is "
        "coherent. Say no if it is not, and name the place."
    )


class Summarization(Judge):
    """Is the answer a faithful, shorter account of the main points of the text in the inputs?

    That text must be among the row's inputs. For an answer that rests on retrieved documents,
    use Faithfulness, and for overlap with a reference summary, RougeL.
    """

    name: str = "summarization"
    needs = (Field.INPUTS, Field.OUTPUTS)
    question = (
        "Decide whether the answer in {{ outputs }} is a good summary of the source text in "
        "{{ inputs }}. Check four things. Faithful: the source supports every statement, and no "
        "name, number, cause or degree of certainty is changed; what is true but not in the "
        "source is unsupported. Covering: it has the points without which a reader would be "
        "misled, though minor ones may go. Concise: it is clearly shorter than the source, and "
        "does not repeat itself. Clear: it can be understood without the source. If the request "
        "sets a focus or a length, judge coverage within that. Say yes if all four hold. Say no "
        "if any fails, and name it, or if there is no source text."
    )

"""What a column's English name says of whether it holds scores."""

from swim.domains.essays.spreadsheet.column_guess import ID_WORDS, PART_WORDS, RATER_WORDS, Column, is_person


def _words(*lines: str) -> set[str]:
    return set(" ".join(lines).split())


SCORE_WORDS = _words("score scores band rating mark marks holistic overall trait domain criterion cefr proficiency")
TRAIT_WORDS = _words(
    "ideas content development elaboration evidence support reasoning argument analysis thesis claim focus purpose",
    "organization organisation structure cohesion coherence style voice tone fluency choice narrativity adherence",
    "language vocabulary lexical phraseology syntax grammar grammatical conventions mechanics spelling punctuation",
    "accuracy clarity creativity relevance achievement quality",
)
NEVER_SCORES = {
    "a measure of the text": _words(
        "count counts wordcount wc words tokens characters chars sentences paragraphs errors mistakes length len",
        "n num nb number size ratio rate density diversity frequency freq per pct ttr mtld flesch readability lexile",
    ),
    "another test or a model's output": _words("sat act gpa iq math maths prior previous predicted pred confidence"),
}
SELDOM_SCORES = {
    "an id or row number": ID_WORDS | _words("index idx row unnamed fold predictionid version draft attempt batch"),
    "a measure of the text": _words("type types token start end position"),
    "a date or time": _words("date time timestamp duration minutes seconds term semester week day month wave"),
    "a fact about the student": _words(
        "age grade gradelevel year years class school district teacher cohort group section period condition",
        "gender sex female male race ethnicity ell esl iep ses status disability disadvantaged income lunch",
        "native home country zip attendance absences motivation",
    ),
}


def names_a_score(column: Column) -> bool:
    return bool({word.rstrip("0123456789") for word in column.words} & (SCORE_WORDS | TRAIT_WORDS))


def name_objection(column: Column) -> str | None:
    """Why a column of this name is not a trait."""
    if not column.name:
        return "it has no name"
    if is_person(column):
        return "it identifies students"
    if column.is_named(RATER_WORDS, ID_WORDS) or column.is_named(PART_WORDS, ID_WORDS):
        return "its name suggests an id or row number"
    is_score = column.words & SCORE_WORDS or (column.words & TRAIT_WORDS and column.words <= TRAIT_WORDS | {"grade"})
    for what, words in [*NEVER_SCORES.items(), *([] if is_score else SELDOM_SCORES.items())]:
        if column.words & words:
            return f"its name suggests {what}"
    return None

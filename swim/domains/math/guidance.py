"""A tutor's turn from templates. They know the key and how the answer compares with it, but not the method."""

from random import Random

from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.core.subject import Mode
from swim.domains.math.answers import value

MODES = {
    "error_remediation": Mode(
        "In two to four sentences, name the faulty step, show the right method and state the answer.", withholds=False
    ),
    "socratic": Mode("Ask one or two questions that lead the student to find the mistake.", withholds=True),
    "conceptual": Mode("In three to five sentences, explain the principle that the student missed.", withholds=True),
}
SENTENCES = {
    "error_remediation": (
        ("{answer} is {off}.", "Your result is {off}.", "A step went wrong there."),
        ("The answer is {key}.", "It should be {key}.", "Working it through gives {key}.", "You should get {key}."),
    ),
    "socratic": (
        ("Could {answer} be {off}?", "How would you check whether that is {off}?", "What if your result is {off}?"),
        ("What is being asked for?", "Did you use each fact?", "Which step are you least sure of?"),
    ),
    "conceptual": (
        ("In {skill}, decide what each number stands for before you calculate.", "Estimating first helps in {skill}."),
        ("A mix-up there leaves the result {off}.", "Compared with an estimate, yours is {off}."),
    ),
}


def advise(record: Episode) -> str:
    given, key = value(record.answer), value(record.text)
    off = "mistaken" if given is None or key is None or given == key else "too large" if given > key else "too small"
    skill = record.details.get("skill", "").lower() or "problems like this"
    rng = Random(derive_seed(record.id))
    template = " ".join(rng.choice(sentences) for sentences in SENTENCES[record.mode])
    return template.format(answer=record.answer, key=record.text, off=off, skill=skill)

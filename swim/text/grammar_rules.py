"""Patterns of grammatical errors that can be told from a few neighbouring words. They favour precision over recall."""

import re


def _not_after(words: str) -> str:
    return "".join(rf"(?<!\b{word} )" for word in words.split())


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'-])(?:{'|'.join(patterns)})(?![\w'-])", re.IGNORECASE)


MODAL = "(?:can|cannot|can't|could|couldn't|should|shouldn't|would|wouldn't|must|won't)"
PAST_ONLY = "(?:went|came|took|gave|knew|wrote|ate|drove|spoke|broke|began|became|forgot|chose|grew|ran|threw|drank)"
INFLECTED = f"(?:{PAST_ONLY}|goes|has|makes|gets|takes|wants|comes|knows|had|made|told|bought|wanted|liked)"
# After these, a pronoun is an object or the subject of a question, and the verb rightly does not agree with it.
AS_SUBJECT = _not_after(
    "do does did doesn't didn't can could will would won't wouldn't should may might must let make makes made help "
    "helps and or of on in to for with about from around by like at than"
)

ENGLISH = _any_of(
    r"(?-i:a (?!one|once|eu|and\b|or\b|is\b|in\b|on\b)(?:[aeio][a-z]+|un(?!i|an)[a-z]+|hour|honest))",
    r"(?-i:[Aa]n (?!hour|honest|honor|honour|heir|herb|histor)[bcdfghjklmnpqrstvwyz][aeiouylrhtcp][a-z]+)",
    rf"{AS_SUBJECT}(?:he|she|it) (?:have|do|don't|are|go|want|need|make|get|take|say|know|help|give|keep|think|live)",
    rf"{AS_SUBJECT}(?:i|we|they) (?:is|has|does|doesn't|goes|wants|likes|needs|makes|gets|says|knows|thinks|lives)",
    rf"{AS_SUBJECT}(?:we|they) (?:was|wasn't|am)",
    rf"{AS_SUBJECT}(?:i are|you was|i am agree|(?:people|children) (?:is|was|has|doesn't))",
    r"(?:could|should|would|must) of(?! course)",
    rf"(?:{MODAL}|didn't|doesn't|don't|did not|does not|do not) {INFLECTED}",
    rf"{MODAL} to",
    rf"(?:have|has|had|i've|haven't|hasn't) {PAST_ONLY}",
    r"(?:more|most) (?:better|worse|easier|harder|bigger|faster|smarter|happier|healthier|stronger|best|easiest)",
    r"(?:more|less|better|worse|rather|other|easier|harder|bigger|faster) then",
    r"there (?:is|was) (?:many|several|two|three|people)",
    r"(?:this|much) (?:things|people)|these (?:thing|kind)|many (?:thing|time|reason|way)",
    r"informations|homeworks|an advice",
    r"(?:don't|doesn't|didn't|can't|won't) (?:have|do|know|get|want|need) (?:no|nothing)",
    r"their (?:is|are|was|were)",
    r"(?:there|they're|it's|you're) own",
    r"there (?:friends?|family|families|parents|kids|homework|lives|life)",
    r"(?:your|its) (?:an?|the|not|going|gonna)",
    rf"{_not_after('lead leads led')}(?:way|far|spend|spending|is|are) to (?:much|many)",
    r"(?P<twice>the|a|an|and|of|to|for|with|i|we|they) (?P=twice)",
)

MASCULINE_IN_A = "(?:problema|programa|tema|sistema|idioma|clima|poema|mapa|día|planeta)"
FEMININE = (
    r"(?:\w{2,}(?:ción|sión|dad|tad|tud)|persona|familia|casa|vida|gente|clase|noche|playa|comida|escuela|música|"
    r"película|semana|historia|cosa|mujer|madre|hermana|amiga|chica|fiesta|foto|mano|vez|canción)"
)
FEMININE_PLURAL = (
    r"(?:\w{2,}(?:ciones|siones|dades|tades)|personas|familias|casas|clases|noches|playas|comidas|películas|semanas|"
    r"cosas|mujeres|hermanas|amigas|chicas|fiestas|fotos|manos|veces)"
)
MASCULINE = (
    rf"(?:{MASCULINE_IN_A}|año|tiempo|mundo|lugar|país|hombre|padre|hermano|amigo|chico|viaje|hotel|parque|coche|carro|"
    r"restaurante|verano|libro|grupo|equipo|perro|pelo|color|mes|actor)"
)
MASCULINE_PLURAL = rf"{MASCULINE}e?s"

SPANISH = _any_of(
    rf"(?:el|un|este|ese|del|al|otro|nuestro|mucho|los|unos|estos|muchos|otros) (?:{FEMININE}|{FEMININE_PLURAL})",
    rf"(?:la|una|esta|esa|otra|nuestra|mucha|las|unas|estas|muchas|otras) (?:{MASCULINE}|{MASCULINE_PLURAL})",
    rf"(?:la|una|mucha|mi|su|tu) {FEMININE_PLURAL}|(?:el|un|mucho|mi|su|tu) {MASCULINE_PLURAL}",
    rf"(?:las|unas|muchas|mis|sus|tus) {FEMININE}|(?:los|unos|muchos|mis|sus|tus) {MASCULINE}",
    r"(?-i:(?:[Aa]|[Dd]e) el)",
    r"una? otr[oa]",
    r"y (?:i|hi[cjsz])\w+",
    r"(?:me|te|le|nos|les) (?:gusta|encanta) (?:los|las|mis|sus)",
    r"(?:yo|él|ella) (?:gusto|gusta|encanta)|me gusto",
    rf"{_not_after('y que como')}yo (?:es|fue|tiene|va|está|quiere|puede|hace|tuvo|hizo)",
    rf"{_not_after('a de con para por en sin sobre')}(?:él|ella) (?:soy|fui|tengo|voy|estoy|quiero|puedo|tuve|hice)",
    rf"{_not_after('a de con para por en sin sobre')}(?:ellos|ellas|nosotros) (?:es|fue|tiene|va|está|era|quiere)",
    r"(?:soy|es|son|somos|era) (?!cuando)[a-z]{2,}(?:ando|iendo)",
    r"gente (?:son|están|tienen|eran|fueron)",
    r"más (?:mejor|peor|mayor)|muy mucho|(?:un|el|mi) (?:bueno|malo|primero|tercero) (?:amigo|día|año|tiempo|hombre)",
    r"(?P<twice>el|la|los|las|un|una|de|en|que|y|con) (?P=twice)",
)

GRAMMAR_RULES = {"en": ENGLISH, "es": SPANISH}

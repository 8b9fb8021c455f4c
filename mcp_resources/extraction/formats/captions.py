"""How a caption begins."""

import re

_NUMBER = r"\s*(?:[A-Z][.\-]?)?\d+(?:[.\-\u2013]\d+)*[a-z]?"
# A sentence can begin with "Figure 3 shows", so punctuation, a capital or the end must follow.
_REST = r"(?:\s*[:|\u2013\u2014\uff1a]|\s+-\s|\.(?:\s|$)|\s*$|\s+[^\sa-z(,])"


def _beginning(words: str) -> re.Pattern[str]:
    return re.compile(rf"\s*(?![a-z])(?i:{words}){_NUMBER}{_REST}")


FIGURE = _beginning(
    r"fig(?:ure|ura|uur|ur|\.)?|chart|diagram|exhibit|graph|illustration|image|photo|plate|plot"
    r"|abb(?:ildung|\.)|bild|gr[aá]fico|rysunek|рис(?:унок|\.)|图|圖|図|그림"
)
TABLE = _beginning(r"table|tab\.|tabelle|tableau|tabla|listing|algorithm|таблица|表")

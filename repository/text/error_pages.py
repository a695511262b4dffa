"""Recognises error pages that were served with status 200."""

import re

_MAX_LENGTH = 150  # In words. An error page has little to say, and a page about errors has more.
_OPENING_BYTES = 300
_CODE = r"(?:(?:http|error|fehler|erreur)\W+)*(?:40[34]|410|50[023])(?:\W+error)?"
_MESSAGE = (
    r"(?:(?:oops|sorry)\W+)?(?:(?:the|that|this) )?"
    r"(?:(?:(?:page|file|article|document) )?not found|access denied|internal server error|service unavailable"
    r"|page (?:you (?:requested|are looking for|were looking for) )?"
    r"(?:(?:cannot|can.t|could not|couldn.t) be found|(?:does not|doesn.t) exist|was not found)"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página n(?:o|ão) encontrada|pagina non trovata"
    r"|страница не найдена|ページが見つかりません|页面不存在|页面未找到)"
)
# The message must be a whole line, or a whole part of a title: "Handling 404 errors" is not one.
_ERROR = re.compile(
    rf"(?:^| [-|–—·] |: )(?:{_CODE}\W+(?:{_MESSAGE}|forbidden)|{_MESSAGE}|\A{_CODE})[.!]?(?:$| [-|–—·(])", re.MULTILINE
)


def is_error_page(title: str, prose: bytes | memoryview, length: int) -> bool:
    """Whether the title of a short page, or its first line outside navigation, is an error message."""
    if length > _MAX_LENGTH:
        return False
    first_line = str(prose[:_OPENING_BYTES], "utf-8", "ignore").strip().partition("\n")[0]
    return _ERROR.search(f"{title}\n{first_line}".lower()) is not None

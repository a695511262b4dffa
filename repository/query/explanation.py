"""How a hit's score was made, in parts that add up to it."""

from repository.query.lexicon import Lexicon
from repository.query.model import ScorePart
from repository.query.protocol import Candidate, Plan
from repository.query.scoring import Evidence, link_lift
from repository.query.visits import recent_visits


def explain_score(candidate: Candidate, lexicon: Lexicon, plan: Plan, evidence: Evidence) -> list[ScorePart]:
    scores, proximity, title = evidence.parts(candidate.page, candidate.reranked)
    parts = [ScorePart("filters", 0 if plan.needs_word else 1)]
    for (word, weight, _, _), score in zip(plan.clauses, scores, strict=True):
        parts.append(ScorePart("word", score, f"{word.term}{'*' * (word.form == 'prefix')}, of weight {weight:.2f}"))
    parts += [ScorePart("proximity", proximity), ScorePart("title", title)]

    visits = recent_visits(lexicon.pages.heat[candidate.page], plan.now)
    popularity = lexicon.popularity(candidate.key) if candidate.reranked else 0
    visit_lift, error_lift = lexicon.standing(plan.now).lifts(candidate.page)
    for name, lift, detail in (
        ("visits", visit_lift, f"{visits:.1f} lately"),
        ("links", link_lift(popularity), f"PageRank {1 + popularity:.1f} times that of a page without links"),
        ("error page", error_lift, ""),
    ):
        parts.append(ScorePart(name, sum(part.value for part in parts) * (lift - 1), detail))
    return [part for part in parts if part.value]

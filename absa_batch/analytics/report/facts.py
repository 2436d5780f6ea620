"""Every number and quote of the report. The page only formats them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from duckdb import DuckDBPyConnection

from absa_batch.core.errors import RequestError

Row = dict[str, Any]

_TOP_CATEGORIES = {"negative": 5, "positive": 3}
_QUOTES = 3
_QUOTE_CONTEXT_CHARS = 70
_ALERTS = 8
_ALERT_CONTEXT_CHARS = 110
_TREND_MONTHS = 18
_MOVER_MONTHS = 3

_PERIOD = "getvariable('since'), getvariable('until')"
_IN_PERIOD = f"in_period(review_date, date_precision, {_PERIOD})"


def _rows(db: DuckDBPyConnection, sql: str) -> list[Row]:
    result = db.sql(sql)
    return [
        {
            name: round(value, 4) if isinstance(value, float) else value
            for name, value in zip(result.columns, row, strict=True)
        }
        for row in result.fetchall()
    ]


def excerpt(text: str, spans: Sequence[tuple[int, int]], context: int) -> list[str]:
    """Plain and marked pieces in turn, around the spans, with an ellipsis where words are left out."""
    spans = sorted(spans)
    start, end = max(0, spans[0][0] - context), min(len(text), max(b for _, b in spans) + context)
    if start:
        start = text.find(" ", start, spans[0][0]) + 1 or start
    if end < len(text):
        end = max(text.rfind(" ", 0, end), *(b for _, b in spans))
    pieces, at = [], start
    for a, b in spans:
        pieces += [text[at:a], text[max(at, a) : b]]
        at = max(at, b)
    pieces.append(text[at:end] + " …" * (end < len(text)))
    pieces[0] = "… " * bool(start) + pieces[0]
    return pieces


def _cache(db: DuckDBPyConnection, view: str) -> None:
    """Many queries read this view, so a table takes its place."""
    db.execute(f"create table {view}_rows as from {view}")
    db.execute(f"create or replace view {view} as from {view}_rows")


def _quotes(db: DuckDBPyConnection) -> dict[tuple[str, str, str], list[Row]]:
    """Recent, sure and specific mentions, each from another review."""
    quotes = defaultdict(list)
    for row in _rows(
        db,
        f"""
        with best as (
            from staging.mentions semi join shown using (hotel_id, category, sentiment)
            where {_IN_PERIOD} and coalesce(aspect, opinion) is not null
            qualify row_number() over (
                partition by review_key, category, sentiment order by confidence desc, opinion_start
            ) = 1
        ),
        chosen as (
            from best
            qualify row_number() over (
                partition by hotel_id, category, sentiment
                order by
                    confidence > 0.8 desc,
                    -- A complaint in a five-star review is more often the model's mistake.
                    coalesce(if(sentiment = 'negative', rating < 5, rating > 2), true) desc,
                    aspect is not null desc, review_date desc, review_key
            ) <= {_QUOTES}
        )
        select chosen.*, text from chosen join (select review_key, text from reviews) using (review_key)
        order by review_date desc, review_key
        """,
    ):
        spans = [(row[f"{part}_start"], row[f"{part}_end"]) for part in ("aspect", "opinion") if row[part]]
        quote = {name: row[name] for name in ("review_date", "date_precision", "rating")}
        quote["pieces"] = excerpt(row["text"], spans, _QUOTE_CONTEXT_CHARS)
        quotes[row["hotel_id"], row["category"], row["sentiment"]].append(quote)
    return quotes


def _alerts(db: DuckDBPyConnection) -> list[Row]:
    rows = _rows(
        db,
        f"""
        select
            hotel_id, kind, review_date, date_precision, rating, text, words,
            count(*) over (partition by hotel_id) as total
        from alerts semi join hotels using (hotel_id)
        where {_IN_PERIOD}
        qualify row_number() over (partition by hotel_id order by review_date desc, review_key, kind) <= {_ALERTS}
        order by review_date desc, review_key, kind
        """,
    )
    for row in rows:
        text, words = row.pop("text"), row.pop("words")
        at = max(0, text.lower().rfind(words))
        row["pieces"] = excerpt(text, [(at, at + len(words))], _ALERT_CONTEXT_CHARS)
    return rows


def _trends(db: DuckDBPyConnection) -> list[Row]:
    return _rows(
        db,
        f"""
        select
            segment as hotel_id, category,
            list(period order by period) as months,
            list(breakdown.reviews order by period) as reviews,
            list(round(complaint_rate, 3) order by period) as rates,
            list(round(complaint_low, 3) order by period) as lows,
            list(round(complaint_high, 3) order by period) as highs
        from breakdown(step := 'month', split := 'hotel_id') as breakdown
        semi join (select hotel_id as segment, category from shown where sentiment = 'negative')
            using (segment, category)
        where period <= getvariable('last_day')
            and period >= coalesce(getvariable('since'), getvariable('last_day') - interval {_TREND_MONTHS} months)
        group by all
        """,
    )


def gather(
    db: DuckDBPyConnection, hotel: str | None, competitors: Sequence[str], since: date | None, until: date | None
) -> Row:
    """The report's data. With `hotel`, other hotels appear only as pooled rates."""
    db.execute("set variable since = $1::date", [since])
    db.execute("set variable until = $1::date", [until])
    db.execute("set variable hotel = $1::varchar", [hotel])
    db.execute("set variable competitors = $1::varchar[]", [list(competitors)])
    for view in ("staging.triplets", "review_categories"):
        _cache(db, view)
    db.execute(
        f"""
        create table hotels as
        select
            hotel_id, coalesce(mode(hotel_name), hotel_id) as name, count(*) as reviews, avg(rating) as rating,
            count(*) filter (status = 'scored') as scored, min(review_date) as first_day, max(review_date) as last_day
        from reviews
        where {_IN_PERIOD} and hotel_id = coalesce(getvariable('hotel'), hotel_id)
        group by hotel_id;

        create table shown as
        from top_mentions({_PERIOD}) semi join hotels using (hotel_id)
        where category not in ('general', 'other')
        qualify row_number() over (partition by hotel_id, sentiment order by reviews desc, category)
            <= if(sentiment = 'negative', {_TOP_CATEGORIES["negative"]}, {_TOP_CATEGORIES["positive"]});

        set variable last_day = coalesce(getvariable('until'), (select max(last_day) from hotels));
        set variable recent_until = coalesce(getvariable('until'), last_day(getvariable('last_day')));
        set variable recent_since = coalesce(
            getvariable('since'),
            (date_trunc('month', getvariable('last_day')) - interval {_MOVER_MONTHS - 1} months)::date
        )
        """
    )
    hotels = {row["hotel_id"]: row for row in _rows(db, "from hotels order by lower(name), hotel_id")}
    if not hotels:
        raise RequestError("There are no reviews to report on" + (" in that period." if since or until else "."))

    by_city = "city" in db.sql("from reviews").columns
    gaps = (
        f"select *, peers as city from peer_gaps('city', {_PERIOD})" if by_city else f"from peer_gaps(null, {_PERIOD})"
    )
    if competitors:
        gaps = f"from competitor_gaps(getvariable('hotel'), getvariable('competitors'), {_PERIOD})"
    compared = "complaints, reviews, complaint_rate, other_complaints, other_reviews, other_rate, verdict"
    sections = {
        "categories": f"""
            select
                hotel_id, category, positive, negative, positive / hotel_reviews as praise_rate,
                negative / hotel_reviews as rate, rate_low(negative, hotel_reviews) as low,
                rate_high(negative, hotel_reviews) as high
            from staging.counts({_PERIOD}) where positive + negative > 0 order by negative desc, positive desc, category
            """,
        "top": """
            select hotel_id, category, sentiment, reviews, rate, words[:4] as words
            from shown order by reviews desc, category
            """,
        "movers": f"""
            select hotel_id, category, p_value, {compared}
            from changes(getvariable('recent_since'), getvariable('recent_until'))
            where verdict != 'unclear' and category != 'other' order by p_value, category
            """,
        "gaps": f"""
            select hotel_id, category, {"city," if by_city and not competitors else ""} {compared} from ({gaps})
            where other_reviews > 0 and complaints + other_complaints > 0 and category not in ('general', 'other')
            qualify row_number() over (
                partition by hotel_id order by verdict = 'unclear', abs(difference) desc, category
            ) <= 6
            order by difference desc, category
            """,
        "fixes": f"""
            from rating_impact({_PERIOD}) where gain_low > 0 and category not in ('general', 'other')
            qualify row_number() over (partition by hotel_id order by associated_gain desc, category) <= 3
            order by associated_gain desc, category
            """,
    }
    found = {name: _rows(db, sql) for name, sql in sections.items()} | {"alerts": _alerts(db), "trends": _trends(db)}
    quotes = _quotes(db)
    for row in found["top"]:
        row["quotes"] = quotes[row["hotel_id"], row["category"], row["sentiment"]]
    for row in hotels.values():
        row |= {name: [] for name in found}
    for name, rows in found.items():
        for row in rows:
            if owner := hotels.get(row.pop("hotel_id")):
                owner[name].append(row)

    [summary] = _rows(
        db,
        """
        select
            sum(reviews)::bigint as reviews, sum(scored)::bigint as scored,
            coalesce(getvariable('since'), min(first_day)) as since, getvariable('last_day') as until,
            getvariable('recent_since') as recent_since, getvariable('recent_until') as recent_until,
            staging.period_before(getvariable('recent_since'), getvariable('recent_until')) as earlier_since
        from hotels
        """,
    )
    categories = _rows(db, "from categories order by rowid")
    return summary | {"hotels": list(hotels.values()), "categories": categories, "competitors": list(competitors)}

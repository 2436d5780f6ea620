"""The second step: lookup tables that say what each distinct date and rating cell means."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from zoneinfo import ZoneInfo

import pyarrow as pa
from duckdb import DuckDBPyConnection

from absa_batch.core.errors import RequestError
from absa_batch.ingest.cells import Dump
from absa_batch.ingest.columns import plain
from absa_batch.ingest.dates import NUMERIC, order_shown, read_moment
from absa_batch.ingest.options import DateOrder, DumpOptions
from absa_batch.ingest.ratings import choose_scale, read_rating

_BATCH_ROWS = 100_000


def _insert(db: DuckDBPyConnection, table: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        columns = {f"c{i}": column for i, column in enumerate(zip(*rows, strict=True))}
        db.from_arrow(pa.table(columns)).insert_into(table)


def _date_orders(db: DuckDBPyConnection, dumps: Sequence[Dump], options: DumpOptions) -> list[DateOrder]:
    """Each dump's order: the option, what its own dates prove, or else day first."""
    if options.date_order:
        return [options.date_order] * len(dumps)
    pairs = defaultdict(list)
    for number, first, second in db.execute(
        """
        select distinct dump, regexp_extract(cell, $numeric, 1)::int, regexp_extract(cell, $numeric, 2)::int
        from (select distinct dump, unnest([review_date, updated_at, scraped_at]) as cell from cells)
        where regexp_matches(cell, $numeric)
        """,
        {"numeric": NUMERIC},
    ).fetchall():
        pairs[number].append((first, second))
    shown = [order_shown(pairs[number]) for number in range(len(dumps))]
    orders: list[DateOrder] = []
    for number, dump in enumerate(dumps):
        proven = shown[number]
        if pairs[number] and not proven:
            alike = [shown[i] for i, other in enumerate(dumps) if other.columns == dump.columns]
            proven = set().union(*alike)
            if not proven:
                dump.notes["dates such as 03/04/2026 were read day first; --date-order mdy changes that"] = 0
        if len(proven) > 1:
            raise RequestError(f"{dump.name}: dates come both day first and month first. Set --date-order.")
        orders.append(next(iter(proven), "dmy"))
    return orders


def read_dates(db: DuckDBPyConnection, dumps: Sequence[Dump], options: DumpOptions) -> None:
    """Create `moments` (updated and scraped cells) and `dates` (review date cells)."""
    zone, orders = ZoneInfo(options.time_zone), _date_orders(db, dumps, options)
    db.execute("create table moments (dump integer, cell varchar, epoch_s double, day date)")
    db.execute(
        "create table dates (dump integer, cell varchar, base date, day date, precision varchar, relative boolean)"
    )
    cells = db.cursor().execute(
        "from (select distinct dump, unnest([updated_at, scraped_at]) as cell from cells) where cell is not null"
    )
    while batch := cells.fetchmany(_BATCH_ROWS):
        read = ((number, cell, read_moment(cell, orders[number], zone)) for number, cell in batch)
        _insert(db, "moments", [(n, cell, m.at.timestamp(), m.at.date()) for n, cell, m in read if m and m.at])

    cells.execute(
        """
        select distinct cells.dump, review_date, scraped.day
        from cells left join moments as scraped on (scraped.dump, scraped.cell) = (cells.dump, scraped_at)
        where review_date is not null
        """
    )
    while batch := cells.fetchmany(_BATCH_ROWS):
        rows = []
        for number, cell, base in batch:
            if moment := read_moment(cell, orders[number], zone, base or options.scraped_at):
                rows.append((number, cell, base, moment.at and moment.at.date(), moment.precision, moment.relative))
        _insert(db, "dates", rows)


def read_ratings(
    db: DuckDBPyConnection, dumps: Sequence[Dump], options: DumpOptions, remembered: Mapping[str, int]
) -> dict[str, int]:
    """Create `ratings`. Returns the scale of each feed, for the store to remember."""
    counted = db.execute("select dump, source, rating, count(*) from cells where rating is not null group by all")
    cells = [(n, source, cell, count, r) for n, source, cell, count in counted.fetchall() if (r := read_rating(cell))]

    feeds: dict[tuple[str, bool], dict[tuple[int, str | None], Counter[float]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    for number, source, _, count, rating in cells:
        if rating.scale is None:
            named, columns = source or options.source, dumps[number].columns
            feed = named or f"columns {plain(columns['text'])}, {plain(columns['rating'])}"
            feeds[feed, bool(named)][number, source][rating.value] += count

    scales, memory = {}, dict(remembered)
    for (feed, is_named), parts in feeds.items():
        usual = remembered.get(feed) or max(choose_scale(v, None, source_is_named=is_named) for v in parts.values())
        for part, values in parts.items():
            scales[part] = options.rating_scale or choose_scale(values, usual, source_is_named=is_named)
            dumps[part[0]].notes[f"ratings were read as out of {scales[part]}"] += values.total()
        chosen = {scales[part] for part in parts}
        memory[feed] = chosen.pop() if len(chosen) == 1 else usual

    db.execute("create table ratings (dump integer, source varchar, cell varchar, stars double)")
    _insert(db, "ratings", [(n, s, cell, r.out_of_five(scales.get((n, s), 5))) for n, s, cell, _, r in cells])
    return memory

-- One row for each row of the input, without its text. `arrival` is its rowid in `cells`.
create table incoming as
with typed as (
    select
        cells.rowid as arrival,
        cells.dump,
        coalesce(cells.source, $source) as source,
        coalesce(cells.hotel_id, cells.hotel_name, ($hotels::varchar[])[cells.dump + 1]) as hotel_id,
        case when not ($counters::boolean[])[cells.dump + 1] then cells.review_id end as given_id,
        cells.guest,
        number_of(coalesce(full_text(cells.title, cells.text), '')) as text_hash,
        dates.day as review_date,
        case when dates.day is not null then dates.precision end as date_precision,
        coalesce(dates.relative, false) as date_is_relative,
        cells.review_date is not null and dates.cell is null as date_is_unreadable,
        to_timestamp(coalesce(updated.epoch_s, scraped.epoch_s)) as updated_at,
        (cells.updated_at is not null and updated.cell is null)
            or (cells.scraped_at is not null and scraped.cell is null) as time_is_unreadable,
        ratings.stars as rating,
        cells.rating is not null and ratings.stars is null as rating_is_unreadable,
        kept_cells(cells) as extra,
        case
            when cells.fault is not null then cells.fault
            when length(full_text(cells.title, cells.text)) > $max_chars
                then 'it is longer than ' || $max_chars || ' characters'
        end as fault
    from cells
    left join moments as updated on updated.dump = cells.dump and updated.cell = cells.updated_at
    left join moments as scraped on scraped.dump = cells.dump and scraped.cell = cells.scraped_at
    left join dates
        on dates.dump = cells.dump and dates.cell = cells.review_date
        and dates.base is not distinct from scraped.day
    left join ratings
        on ratings.dump = cells.dump and ratings.cell = cells.rating
        and ratings.source is not distinct from cells.source
),

-- Two guests who both wrote "Bagus" differ at least by their number among identical rows.
derived as (
    select
        arrival,
        left(md5(likeness || row_number() over (partition by dump, source, likeness order by arrival)), 20)
            as derived_id
    from (
        select
            arrival, dump, source,
            digest([hotel_id, guest, case when not date_is_relative then review_date::varchar end, text_hash::varchar])
                as likeness
        from typed
        where given_id is null
    )
)

select
    typed.* exclude (guest, fault),
    coalesce(given_id, derived_id) as review_id,
    digest([source, hotel_id, coalesce(given_id, derived_id)]) as review_key,
    coalesce(fault, case when hotel_id is null then 'it names no hotel' end) as fault
from typed
left join derived using (arrival)

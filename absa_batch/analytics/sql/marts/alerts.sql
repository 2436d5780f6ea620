-- One row for each review and kind of danger that it reports. The text itself is searched, so a
-- report counts even where the model found no triplet. The patterns come from the taxonomy.
create view alerts as
with suspects as (
    select review_key, review_id, hotel_id, review_date, date_precision, rating, text, first_run_id, ingested_at
    from reviews
    where status != 'empty' and regexp_matches(lower(text), {any_alert})
),

searched as (
    select
        *,
        regexp_replace(lower(text), {denied_alert}, ' . ', 'g') as affirmed,
        unnest({alerts}, recursive := true)
    from suspects
)

select * exclude (affirmed)
from searched
where words != '';

-- The same, for reviews first seen by the latest `score` run or by the failed runs that it resumed.
create view new_alerts as
from alerts
where first_run_id > (
    select coalesce(max(run_id), 0)
    from runs
    where command = 'score' and outcome = 'done' and run_id < (select max(run_id) from runs where command = 'score')
);

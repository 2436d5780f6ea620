-- `verdicts`: one row for each input row. `pending`: one row for each review that gets a revision.
--
-- A version is a text with a rating. A text's own hash stands for that text with no rating, so
-- a dump that lacks ratings changes none.
create table stored as
select
    review_key, revision, first_run_id, ingested_at, review_date, date_precision, updated_at, rating,
    extra, text_hash, known_versions, status, model
from staging.current_rows
semi join incoming using (review_key);

create table verdicts as
select
    incoming.arrival,
    incoming.review_key,
    incoming.updated_at,
    incoming.text_hash,
    coalesce(number_of(incoming.text_hash || '/' || incoming.rating), incoming.text_hash) as version,
    incoming.text_hash = stored.text_hash
        and (incoming.rating is null or incoming.rating is not distinct from stored.rating) as is_current,
    case
        when stored.status is null then 'changed'
        when stored.status = 'forgotten' then 'forgotten'
        when is_current and (
            (stored.review_date is null and incoming.review_date is not null)
            or not list_has_all(coalesce(map_keys(stored.extra), []), map_keys(incoming.extra))
            -- It was refused for a limit that has since been raised.
            or (stored.status = 'rejected' and stored.model is null and incoming.fault is null)
        ) then 'fuller'
        when is_current then 'unchanged'
        when incoming.updated_at > stored.updated_at then 'changed'
        when incoming.updated_at < stored.updated_at then 'outdated'
        when list_contains(stored.known_versions, version) then 'outdated'
        else 'changed'
    end as verdict
from incoming
left join stored using (review_key);

-- An edit that this same input shows to have been undone later.
update verdicts set verdict = 'outdated'
from (select review_key, max(updated_at) as seen_at from verdicts where is_current group by all) as confirmed
where verdict = 'changed' and verdicts.review_key = confirmed.review_key and updated_at < seen_at;

create table pending as
with candidates as (
    from verdicts where verdict in ('changed', 'fuller')
),

versions as (
    select
        review_key, version, text_hash,
        min(arrival) as arrival,
        max(updated_at) as updated_at,
        bool_or(verdict = 'changed') as is_change
    from candidates
    group by all
),

winners as (
    select
        review_key,
        case
            when count(updated_at) = count(*) then arg_max(arrival, (is_change, updated_at, arrival))
            else arg_max(arrival, (is_change, arrival))
        end as arrival,
        max(updated_at) as updated_at
    from versions
    group by review_key
),

-- The losers are remembered too, or the next run would take them for edits.
losers as (
    select review_key, list(version order by version) || list(text_hash order by version) as versions
    from versions
    semi join (select review_key from versions group by all having count(*) > 1) using (review_key)
    group by review_key
)

select
    incoming.arrival,
    review_key,
    coalesce(stored.revision, 0) + 1 as revision,
    stored.first_run_id,
    stored.ingested_at,
    incoming.source,
    incoming.hotel_id,
    incoming.review_id,
    -- A relative date stays as first resolved.
    incoming.review_date is null
        or (incoming.date_is_relative and stored.review_date is not null) as keeps_date,
    if(keeps_date, stored.review_date, incoming.review_date) as review_date,
    if(keeps_date, stored.date_precision, incoming.date_precision) as date_precision,
    greatest(winners.updated_at, stored.updated_at) as updated_at,
    incoming.rating,
    map_concat(stored.extra, incoming.extra) as extra,
    incoming.text_hash,
    list_sort(list_distinct(
        list_concat(stored.known_versions, losers.versions, [verdicts.version, incoming.text_hash])
    )) as known_versions,
    incoming.fault,
    coalesce(incoming.text_hash != stored.text_hash, false) as is_edit,
    coalesce(incoming.text_hash = stored.text_hash and stored.model is not null, false) as keeps_result
from winners
join incoming using (arrival, review_key)
join verdicts using (arrival, review_key)
left join stored using (review_key)
left join losers using (review_key);

-- The rows to store. `outcome` is set for those that the model need not see.
create view to_store as
with earlier as (
    from staging.current_rows semi join (from pending where revision > 1) using (review_key)
)
select
    pending.* exclude (arrival, keeps_date, rating, fault, is_edit, keeps_result),
    coalesce(cells.hotel_name, earlier.hotel_name) as hotel_name,
    coalesce(pending.rating, earlier.rating) as rating,
    if(pending.rating is null and earlier.rating is not null, earlier.rating_raw, cells.rating) as rating_raw,
    full_text(cells.title, cells.text) as text,
    case when keeps_result then 'updated' when pending.fault is not null then 'rejected' end as outcome,
    if(keeps_result, earlier.status, outcome) as status,
    if(keeps_result, earlier.reason, pending.fault) as reason,
    if(keeps_result, earlier.model, null) as model,
    if(keeps_result, earlier.task, null) as task,
    if(keeps_result, earlier.triplets, null) as triplets,
    if(keeps_result, earlier.classifier, null) as classifier,
    if(keeps_result, earlier.positive_probability, null) as positive_probability
from pending
join cells on cells.rowid = pending.arrival
left join earlier using (review_key);

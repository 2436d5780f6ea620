-- One row for each current review, with its triplets still nested. The user's own columns are filled in.
create view staging.reviews as
select
    review_id,
    hotel_id,
    hotel_name,
    source,
    review_date,
    date_precision,
    rating,
    rating_raw,
    text,
    status,
    reason,
    coalesce(len(triplets), 0) as num_triplets,
    model,
    task,
    classifier,
    positive_probability,
    first_run_id,
    run_id,
    ingested_at,
    review_key,
    {kept}
    extra,
    triplets
from staging.current_rows
where status != 'forgotten';

create macro staging.kept(extra, name) as if(
    name is null or list_contains({kept_list}::varchar[], name),
    extra[name::varchar],
    error('No run has kept a column named ' || name || '. Score with --keep ' || name || '.')
);

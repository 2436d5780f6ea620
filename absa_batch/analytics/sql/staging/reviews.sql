-- One row for each current review, with its triplets still nested. `{kept}` is the user's own columns.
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
    first_run_id,
    run_id,
    ingested_at,
    review_key,
    {kept}
    triplets
from staging.current_rows
where status != 'forgotten';

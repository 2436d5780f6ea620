-- One row for each hotel and normalised aspect term. Implicit aspects have no term.
create view hotel_terms as
with by_review as (
    select
        hotel_id, aspect_norm, review_key,
        bool_or(sentiment = 'positive') as praised,
        bool_or(sentiment = 'negative') as criticised
    from triplets
    where aspect is not null
    group by all
),

counted as (
    select
        hotel_id,
        aspect_norm,
        count(*) as reviews,
        count(*) filter (praised) as positive,
        count(*) filter (criticised) as negative
    from by_review
    group by hotel_id, aspect_norm
)

from staging.with_net('counted');

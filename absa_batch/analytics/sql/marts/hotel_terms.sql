-- One row for each hotel and normalised aspect term. Implicit aspects have no term.
create view hotel_terms as
select
    hotel_id,
    aspect_norm,
    count(*) as reviews,
    count(*) filter (praised) as positive,
    count(*) filter (criticised) as negative,
    (positive - negative) / reviews as net_sentiment
from (
    select
        hotel_id, aspect_norm, review_key,
        bool_or(sentiment = 'positive') as praised,
        bool_or(sentiment = 'negative') as criticised
    from triplets
    where aspect is not null
    group by all
)
group by hotel_id, aspect_norm;

-- One row for each hotel, worst first by its complaints in one category.
--
-- Each rate is pulled toward that of all hotels, as if the hotel had 30 more reviews at that rate.
-- A hotel with fewer than `min_reviews` has no rank, and comes last.
create macro ranking(topic, since := null, until := null, min_reviews := 10) as table
with rates as (
    select
        hotel_id,
        negative as complaints,
        hotel_reviews as reviews,
        negative / hotel_reviews as complaint_rate,
        rate_low(negative, hotel_reviews) as complaint_low,
        rate_high(negative, hotel_reviews) as complaint_high,
        (negative + 30 * sum(negative) over () / sum(hotel_reviews) over ()) / (hotel_reviews + 30) as adjusted_rate
    from staging.counts(since, until)
    where category = staging.known_category(topic)
)

select if(reviews >= min_reviews, rank() over (order by reviews < min_reviews, adjusted_rate desc), null) as rank, *
from rates
order by rank nulls last, hotel_id;

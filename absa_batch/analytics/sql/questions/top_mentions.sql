-- One row for each hotel, category and sentiment in a period, with the guests' commonest words and
-- the reviews behind them.
create macro top_mentions(since := null, until := null) as table
with mentions as (
    select
        hotel_id, category::varchar as category, sentiment, review_key, review_id, confidence,
        concat_ws(' ', aspect_norm, lower(opinion)) as phrase
    from staging.mentions
    where sentiment != 'neutral' and in_period(review_date, date_precision, since, until)
),

phrases as (
    select hotel_id, category, sentiment, arg_min(phrase, (-uses, phrase), 5) as words
    from (select hotel_id, category, sentiment, phrase, count(distinct review_key) as uses from mentions group by all)
    group by all
),

counted as (
    select hotel_id, category, sentiment, count(*) as reviews, arg_max(review_id, (surest, review_key), 5) as review_ids
    from (select hotel_id, category, sentiment, review_key, review_id, max(confidence) as surest from mentions group by all)
    group by all
)

select
    hotel_id,
    category,
    sentiment,
    counted.reviews,
    hotel_reviews,
    counted.reviews / hotel_reviews as rate,
    rate_low(counted.reviews, hotel_reviews) as rate_low,
    rate_high(counted.reviews, hotel_reviews) as rate_high,
    words,
    review_ids
from counted
join phrases using (hotel_id, category, sentiment)
join staging.hotel_totals(since, until) using (hotel_id)
order by hotel_id, sentiment, counted.reviews desc, category;

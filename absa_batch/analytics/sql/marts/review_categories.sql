-- One row for each review and category that it speaks of.
create view review_categories as
select
    review_key,
    hotel_id,
    -- As aggregates, these cost nothing in a query that does not use them.
    any_value(columns(['review_id', 'review_date', 'date_precision', 'rating'] || {kept_list})) as "\0",
    category,
    max(confidence) filter (triplet_sentiment = 'positive') as praise_confidence,
    max(confidence) filter (triplet_sentiment = 'negative') as complaint_confidence,
    case
        when praise_confidence is not null and complaint_confidence is not null then 'mixed'
        when praise_confidence is not null then 'positive'
        when complaint_confidence is not null then 'negative'
        else 'neutral'
    end as sentiment
from (select * rename (sentiment as triplet_sentiment) from staging.mentions)
group by review_key, hotel_id, category;

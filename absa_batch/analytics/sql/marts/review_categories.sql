-- One row for each review and category that it speaks of.
create view review_categories as
select
    review_key, review_id, hotel_id, review_date, date_precision, rating, {kept_names}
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
group by review_key, review_id, hotel_id, review_date, date_precision, rating, {kept_names} category;

-- One row for each review and category that it speaks of.
create view review_categories as
select
    any_value(review_key) as review_key,
    hotel_id,
    any_value(review_id) as review_id,
    review_date,
    any_value(columns(['date_precision', 'rating'] || {kept_list})) as "\0",
    mentions.category::varchar as category,
    max(if(triplet_sentiment = 'positive', confidence, null)) as praise_confidence,
    max(if(triplet_sentiment = 'negative', confidence, null)) as complaint_confidence,
    case
        when praise_confidence is not null and complaint_confidence is not null then 'mixed'
        when praise_confidence is not null then 'positive'
        when complaint_confidence is not null then 'negative'
        else 'neutral'
    end as sentiment
from (
    select * rename (sentiment as triplet_sentiment), hash(review_key) as short_key from staging.mentions
) as mentions
-- Eight bytes tell one hotel's reviews apart, and make the groups smaller. A filter on the hotel or the
-- date reaches the files. The other columns are aggregates, which cost nothing unless they are used.
group by short_key, hotel_id, review_date, mentions.category;

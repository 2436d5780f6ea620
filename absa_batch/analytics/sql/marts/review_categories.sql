-- One row for each review and category that it speaks of.
create view review_categories as
select
    * exclude (praised, criticised),
    case
        when praised and criticised then 'mixed'
        when praised then 'positive'
        when criticised then 'negative'
        else 'neutral'
    end as sentiment
from (
    select
        review_key, review_id, hotel_id, review_date, date_precision, rating, {kept_names}
        category,
        bool_or(sentiment = 'positive') as praised,
        bool_or(sentiment = 'negative') as criticised
    from (select * replace (unnest([category, second_category]) as category) from triplets)
    where category is not null
    group by all
);

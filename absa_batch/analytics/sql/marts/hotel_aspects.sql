-- One row for each hotel and category. A mixed review counts as both positive and negative.
create view hotel_aspects as
select
    hotel_id,
    category,
    count(*) as reviews,
    count(*) filter (sentiment in ('positive', 'mixed')) as positive,
    count(*) filter (sentiment in ('negative', 'mixed')) as negative,
    (positive - negative) / reviews as net_sentiment
from review_categories
group by hotel_id, category;

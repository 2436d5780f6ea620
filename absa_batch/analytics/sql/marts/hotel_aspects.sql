-- One row for each hotel and category that its guests speak of. A mixed review counts as both
-- positive and negative.
create view hotel_aspects as
with counted as (
    select
        hotel_id,
        category,
        count(*) as reviews,
        count(praise_confidence) as positive,
        count(complaint_confidence) as negative
    from review_categories
    group by hotel_id, category
)

select
    net.*,
    hotel_reviews,
    negative / hotel_reviews as complaint_rate,
    rate_low(negative, hotel_reviews) as complaint_low,
    rate_high(negative, hotel_reviews) as complaint_high
from staging.with_net('counted') as net
join staging.hotel_totals(null, null) using (hotel_id);

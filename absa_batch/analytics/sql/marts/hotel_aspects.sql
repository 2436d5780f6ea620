-- One row for each hotel and category that its guests speak of. A mixed review counts as both
-- positive and negative.
create view hotel_aspects as
with counted as (from staging.mentioned(null, null))

select
    net.*,
    hotel_reviews,
    negative / hotel_reviews as complaint_rate,
    rate_low(negative, hotel_reviews) as complaint_low,
    rate_high(negative, hotel_reviews) as complaint_high
from staging.with_net('counted') as net
join staging.hotel_totals(null, null) using (hotel_id);

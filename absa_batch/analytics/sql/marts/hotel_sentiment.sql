-- One row for each hotel with a classified review. A review is positive from a probability of 0.5.
create view hotel_sentiment as
select
    hotel_id,
    count(*) as reviews,
    count(*) filter (positive_probability >= 0.5) as positive,
    reviews - positive as negative,
    positive / reviews as positive_rate,
    rate_low(positive, reviews) as positive_low,
    rate_high(positive, reviews) as positive_high
from reviews as classified
where positive_probability is not null
group by hotel_id;

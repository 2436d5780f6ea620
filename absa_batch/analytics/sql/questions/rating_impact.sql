-- One row for each hotel and category with complaints: how much lower those guests rated it.
--
-- This is an association. Guests who complain of one thing often complain of others too, so the
-- gains overlap, and a fix may win back less.
create macro rating_impact(since := null, until := null) as table
with everyone as (
    select hotel_id, count(*) as rated_reviews, sum(rating) as stars, var_samp(rating) as variance
    from reviews
    where status = 'scored' and rating is not null and in_period(review_date, date_precision, since, until)
    group by hotel_id
),

complainers as (
    select hotel_id, category, count(*) as complaints, avg(rating) as rating_with_complaint
    from review_categories
    where complaint_confidence is not null and rating is not null
        and in_period(review_date, date_precision, since, until)
    group by hotel_id, category
),

gaps as (
    select
        hotel_id, category, complaints, rated_reviews, rating_with_complaint,
        (stars - complaints * rating_with_complaint) / (rated_reviews - complaints) as rating_without,
        (rating_without - rating_with_complaint) * complaints / rated_reviews as associated_gain,
        -- From the variance of all the hotel's ratings, since a few complainers may all agree.
        1.96 * sqrt(variance * (1 / complaints + 1 / (rated_reviews - complaints))) * complaints / rated_reviews
            as margin
    from complainers
    join everyone using (hotel_id)
    where complaints < rated_reviews
)

select * exclude (margin), associated_gain - margin as gain_low, associated_gain + margin as gain_high
from gaps
order by hotel_id, associated_gain desc, category;

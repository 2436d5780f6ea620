-- One row for each hotel: the denominator of its rates in a period.
create macro staging.hotel_totals(since, until) as table
select hotel_id, count(*) as hotel_reviews
from reviews
where status = 'scored' and in_period(review_date, date_precision, since, until)
group by hotel_id;

-- One row for each hotel and category, mentioned or not, in a period.
create macro staging.counts(since, until) as table
with mentions as (
    select hotel_id, category, count(praise_confidence) as positive, count(complaint_confidence) as negative
    from review_categories
    where in_period(review_date, date_precision, since, until)
    group by hotel_id, category
)

select hotel_id, category, hotel_reviews, coalesce(positive, 0) as positive, coalesce(negative, 0) as negative
from staging.hotel_totals(since, until)
cross join categories
left join mentions using (hotel_id, category);

-- Adds the comparison of two complaint rates to each row of a table with the columns hotel_id,
-- complaints, reviews, other_complaints and other_reviews. A hotel has many categories, and one of
-- them would often differ by luck, so each p-value is multiplied by the number tested (Bonferroni).
-- A category with under five complaints in all is not tested, and so does not weaken the others.
create macro staging.compared(pairs) as table
select
    *,
    complaints / nullif(reviews, 0) as complaint_rate,
    other_complaints / nullif(other_reviews, 0) as other_rate,
    complaint_rate - other_rate as difference,
    difference_low(complaints, reviews, other_complaints, other_reviews) as difference_low,
    difference_high(complaints, reviews, other_complaints, other_reviews) as difference_high,
    fisher_p(complaints, reviews, other_complaints, other_reviews) as p_value,
    case
        when complaints + other_complaints < 5 or p_value is null then 'unclear'
        when p_value * count(*) filter (complaints + other_complaints >= 5) over (partition by hotel_id) >= 0.05
            then 'unclear'
        when difference > 0 then 'worse'
        else 'better'
    end as verdict
from query_table(pairs);

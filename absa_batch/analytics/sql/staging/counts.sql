-- One row for each hotel: the denominator of its rates in a period.
create macro staging.hotel_totals(since, until) as table
select hotel_id, count(*) as hotel_reviews
from reviews
where status = 'scored' and in_period(review_date, date_precision, since, until)
group by hotel_id;

-- A category as one bit of a word. The first 64 categories share the first word.
create macro staging.word_of(category) as enum_code(category::taxonomy.category) >> 6;
create macro staging.bit_of(category) as 1::ubigint << (enum_code(category::taxonomy.category) & 63);

-- One row for each hotel and category that its guests speak of in a period: the totals of
-- `review_categories`. As bits, a review's categories take one group and not one each.
create macro staging.mentioned(since, until, hotels := null) as table
with marked as (
    select
        hotel_id,
        word,
        bit_or(mark) as spoken,
        bit_or(if(sentiment = 'positive', mark, 0)) as praised,
        bit_or(if(sentiment = 'negative', mark, 0)) as criticised
    from (
        select hotel_id, review_key, sentiment, staging.word_of(category) as word, staging.bit_of(category) as mark
        from staging.mentions
        where in_period(review_date, date_precision, since, until)
            and (hotels is null or list_contains(hotels, hotel_id))
    )
    group by hash(review_key), hotel_id, word
)

select
    hotel_id,
    category,
    count(*) as reviews,
    count(nullif(praised & mark, 0)) as positive,
    count(nullif(criticised & mark, 0)) as negative
from marked
join (select category, staging.word_of(category) as word, staging.bit_of(category) as mark from categories) as bits
    -- With `=` this would be a hash join on one value, which is slower than a loop.
    on spoken & mark != 0 and xor(marked.word, bits.word) = 0
group by hotel_id, category;

-- One row for each hotel and category, mentioned or not, in a period. With `hotels`, no others are read.
create macro staging.counts(since, until, hotels := null) as table
select hotel_id, category, hotel_reviews, coalesce(positive, 0) as positive, coalesce(negative, 0) as negative
from staging.hotel_totals(since, until)
cross join categories
left join staging.mentioned(since, until, hotels) using (hotel_id, category)
where hotels is null or list_contains(hotels, hotel_id);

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

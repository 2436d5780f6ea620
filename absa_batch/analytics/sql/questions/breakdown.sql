-- One row for each period, segment and category, mentioned or not.
--
-- `step` is day, week, month, quarter or year, and leaves out dates that are coarser. `split` is
-- hotel_id, source or a kept column. A triplet below `min_confidence` does not count.
create macro breakdown(step := null, split := null, hotel := null, min_confidence := 0) as table
with base as (
    select
        review_key,
        date_trunc(step::varchar, review_date)::date as period,
        case
            when split = 'hotel_id' then hotel_id
            when split = 'source' then source
            when split is not null then staging.kept(extra, split)
        end as segment
    from staging.reviews
    where status = 'scored'
        and (hotel is null or hotel_id = hotel)
        and (
            step is null
            or date_precision = 'day'
            or (date_precision = 'month' and step in ('month', 'quarter', 'year'))
            or (date_precision = 'year' and step = 'year')
        )
),

totals as (
    select period, segment, count(*) as reviews from base group by all
),

mentions as (
    select
        base.period, base.segment, category,
        count(*) filter (praise_confidence >= min_confidence) as praises,
        count(*) filter (complaint_confidence >= min_confidence) as complaints
    from review_categories
    join base using (review_key)
    where hotel is null or hotel_id = hotel
    group by all
),

counted as (
    select
        totals.period, totals.segment, categories.category, totals.reviews,
        coalesce(praises, 0) as positive,
        coalesce(complaints, 0) as negative
    from totals
    cross join categories
    left join mentions
        on mentions.period is not distinct from totals.period
        and mentions.segment is not distinct from totals.segment
        and mentions.category = categories.category
)

select
    *,
    negative / reviews as complaint_rate,
    rate_low(negative, reviews) as complaint_low,
    rate_high(negative, reviews) as complaint_high,
    positive / reviews as praise_rate,
    rate_low(positive, reviews) as praise_low,
    rate_high(positive, reviews) as praise_high
from counted
order by period, segment, category;

-- One row for each hotel and category: its complaint rate in a period, against the period before.

-- Whole calendar months are compared with as many months, and any other period with as many days.
create macro staging.period_before(since, until) as case
    when day(since::date) = 1 and until::date = last_day(until::date)
        then (since::date - to_months((date_diff('month', since::date, until::date) + 1)::int))::date
    else since::date - (until::date - since::date + 1)::int
end;

create macro staging.two_periods(earlier, since, until) as table
select
    hotel_id,
    category,
    coalesce(later.negative, 0) as complaints,
    coalesce(later.hotel_reviews, 0) as reviews,
    coalesce(before.negative, 0) as other_complaints,
    coalesce(before.hotel_reviews, 0) as other_reviews
from staging.counts(since, until) as later
full join staging.counts(earlier, since::date - 1) as before using (hotel_id, category);

create macro changes(since, until) as table
with pairs as (from staging.two_periods(staging.period_before(since, until), since, until))
from staging.compared('pairs');

-- The same for one category, in the `days` from `fixed_on` against the `days` before it.
create macro before_after(topic, fixed_on, days := 90) as table
with pairs as (
    from staging.two_periods(fixed_on::date - days::int, fixed_on, fixed_on::date + days::int - 1)
    where category = staging.known_category(topic)
)
from staging.compared('pairs');

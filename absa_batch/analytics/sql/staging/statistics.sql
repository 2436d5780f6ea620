-- Scalar macros for rates. Every interval is at 95%.

-- Wilson's score interval for `k` in `n`.
create macro staging.wilson(k, n, side) as
    (k + 1.9208 + side * 1.96 * sqrt(k * (n - k) / nullif(n, 0) + 0.9604)) / (n + 3.8416);
create macro rate_low(k, n) as if(k = 0 and n > 0, 0, staging.wilson(k, n, -1));
create macro rate_high(k, n) as if(k = n and n > 0, 1, staging.wilson(k, n, 1));

-- Newcombe's interval for `k1 / n1 - k2 / n2`.
create macro difference_low(k1, n1, k2, n2) as
    k1 / n1 - k2 / n2 - sqrt((k1 / n1 - rate_low(k1, n1)) ^ 2 + (rate_high(k2, n2) - k2 / n2) ^ 2);
create macro difference_high(k1, n1, k2, n2) as -difference_low(k2, n2, k1, n1);

-- Fisher's exact test, as twice the tail on the side of the difference.
create macro staging.log_choose(n, k) as lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
create macro staging.upper_tail(k1, n1, k2, n2) as list_sum(list_transform(
    generate_series(k1::bigint, least(n1, k1 + k2)::bigint),
    lambda x: exp(
        staging.log_choose(n1, x) + staging.log_choose(n2, k1 + k2 - x) - staging.log_choose(n1 + n2, k1 + k2)
    )
));
create macro fisher_p(k1, n1, k2, n2) as case when n1 > 0 and n2 > 0 then
    least(1, 2 * if(k1 * n2 > k2 * n1, staging.upper_tail(k1, n1, k2, n2), staging.upper_tail(k2, n2, k1, n1)))
end;

-- Whether a review surely falls between two days, either of which may be null for no limit. A date
-- that is only known to the month or year counts when all of that month or year does.
create macro staging.span_start(day, precision) as date_trunc(precision, day)::date;
create macro staging.whole_span_in(day, precision, since, until) as coalesce(
    (since is null or staging.span_start(day, precision) >= since::date)
    and (until is null or staging.span_start(day, precision) + ('1 ' || precision)::interval <= until::date + 1),
    false
);
-- The plain comparisons change no answer, but they alone reach the files.
create macro in_period(day, precision, since, until) as
    (since is null or day >= since::date) and (until is null or day < until::date + 1)
    and staging.whole_span_in(day, precision, since, until);

-- Adds net sentiment to each row of a table with the columns reviews, positive and negative. Its
-- interval sets the ends of the two rates against each other, which errs on the wide side.
create macro staging.with_net(counted) as table
select
    *,
    (positive - negative) / reviews as net_sentiment,
    rate_low(positive, reviews) - rate_high(negative, reviews) as net_low,
    rate_high(positive, reviews) - rate_low(negative, reviews) as net_high
from query_table(counted);

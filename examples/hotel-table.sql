-- Each hotel's four most mentioned categories.
select * replace (round(net_sentiment, 2) as net_sentiment)
from hotel_aspects
qualify row_number() over (partition by hotel_id order by reviews desc, category) <= 4
order by hotel_id, reviews desc, category
